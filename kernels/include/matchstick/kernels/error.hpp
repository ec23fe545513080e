#pragma once

#include <stdexcept>

namespace matchstick {

/// The base of all that Matchstick throws. Thrown as it is when work fails while running.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad argument, config or data file. The message names the cause and the place.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace matchstick
