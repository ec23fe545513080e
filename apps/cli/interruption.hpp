#pragma once

#include <exception>

namespace matchstick::cli {

/// What SIGINT and SIGTERM do to training.
class Interruption : public std::exception {
 public:
  /// For while there is nothing to save.
  static void exit_at_once();
  /// From now on a signal waits for `throw_if_signalled`.
  static void defer();
  static void throw_if_signalled();
};

}  // namespace matchstick::cli
