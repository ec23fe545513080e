#pragma once

#include <concepts>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

/// Returns `count / size`, rounded up. `count` must not be negative, and `size` must be positive.
template <std::integral Count, std::integral Size>
MATCHSTICK_HD constexpr auto divide_up(Count count, Size size) {
  return (count + size - 1) / size;
}

/// Returns the smallest multiple of `multiple` that is at least `count`.
template <std::integral Count, std::integral Size>
MATCHSTICK_HD constexpr auto round_up(Count count, Size multiple) {
  return divide_up(count, multiple) * multiple;
}

}  // namespace matchstick::detail
