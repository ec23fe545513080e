#pragma once

#include <cmath>
#include <cstdint>

namespace matchstick::detail {

/// An IEEE half-precision number in a file. Every such number is exact as a float.
struct StoredFloat16 {
  std::uint16_t bits;

  operator float() const {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                       : exponent == 0 ? std::ldexp(fraction, -24)
                                       : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
  }
};

}  // namespace matchstick::detail
