#pragma once

// These operations draw Philox random numbers for any floating-point type. An element's value
// depends only on the key and on its row and column, so both devices give the same numbers.

#include <matchstick/kernels/stream.hpp>

namespace matchstick {

/// Identifies one matrix of random numbers.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint32_t sequence = 0;  ///< This tells different uses of one seed apart.
  /// An optional counter in the device's memory, which is read when the operation runs. It lets a
  /// replayed CUDA graph draw new numbers.
  const std::uint32_t* step = nullptr;
};

namespace ops {

/// Draws each element uniformly from 2^24 evenly spaced values between `low` and `high`.
void random_uniform(Stream& stream, View out, const RandomKey& key, double low = 0,
                    double high = 1);

/// Zeroes each element with probability `rate`, and divides the others by 1 - rate.
void dropout(Stream& stream, View out, ConstView a, double rate, const RandomKey& key);

}  // namespace ops
}  // namespace matchstick
