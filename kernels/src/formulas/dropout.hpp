#pragma once

#include <cmath>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

/// Each element takes 16 random bits, and is dropped if they are below the threshold. Eight
/// adjacent columns share a Philox block, and the blocks are numbered row by row.
template <class T>
struct DropoutMask {
  static constexpr int columns_per_block = 8;
  std::uint32_t threshold;
  T scale;

  explicit DropoutMask(double rate = 0)
      : threshold(static_cast<std::uint32_t>(std::lround(rate * 0x1p16))),
        scale(static_cast<T>(1 / (1 - rate))) {}

  /// What the element that has the i-th half-word is multiplied by.
  MATCHSTICK_HD T operator()(const std::uint32_t* words, int i) const {
    return scale * static_cast<T>((words[i / 2] >> (i % 2 * 16) & 0xffffU) >= threshold);
  }
};

}  // namespace matchstick::detail
