#pragma once

#include <exception>

namespace matchstick::cli {

/// The exception that stops training after SIGINT, SIGTERM or SIGHUP, and the handlers for them.
class Interruption : public std::exception {
 public:
  const char* what() const noexcept override { return "it was interrupted"; }

  /// Makes a signal end the process, which is right while there is nothing to save.
  static void exit_at_once();
  /// Makes a signal wait for the next call of `throw_if_signalled`.
  static void defer();
  static void throw_if_signalled();
};

}  // namespace matchstick::cli
