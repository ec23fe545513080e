#pragma once

// These reductions take any floating-point type. The shape of `out` says what is reduced: one
// column takes a result for each row, one row takes a result for each column, and 1x1 takes one for
// the whole matrix. Except in `argmax`, `out` has the type of `a`, or float32 if that has 16 bits.
// The order of the sums is fixed, so results repeat bit for bit on one device.

#include <matchstick/kernels/stream.hpp>

namespace matchstick::ops {

/// The sum of no elements is 0.
void sum(Stream& stream, View out, ConstView a);
/// The mean of no elements is NaN.
void mean(Stream& stream, View out, ConstView a);
/// Skips NaN, so the result is NaN only if no element is a number.
void reduce_min(Stream& stream, View out, ConstView a);
/// Skips NaN, so the result is NaN only if no element is a number.
void reduce_max(Stream& stream, View out, ConstView a);
/// Gives the first position of the largest value, counted row by row, or -1 if no element is a
/// number. `out` is int32, or float64 for positions past 2^31.
void argmax(Stream& stream, View out, ConstView a);

}  // namespace matchstick::ops
