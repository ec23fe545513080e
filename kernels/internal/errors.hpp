#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <matchstick/kernels/error.hpp>

namespace matchstick::detail {

/// Throws an `InputError` with a formatted message.
template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Throws an `Error` with a formatted message.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace matchstick::detail
