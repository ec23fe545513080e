#pragma once

#include <stdexcept>

namespace matchstick {

/// The base class of Matchstick's exceptions. A plain `Error` means that valid work failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reports a bad argument, config or data file. The message names the cause and the place.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace matchstick
