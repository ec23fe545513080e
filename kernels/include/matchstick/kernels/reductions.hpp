#pragma once

// Reductions of float32, float64 or bfloat16. The shape of `out` says what is reduced: one column
// takes a result for each row, one row takes one for each column, and 1x1 takes one for it all.
// The order of the sums is fixed, so results repeat bit for bit on one device.

#include <matchstick/kernels/stream.hpp>

namespace matchstick::ops {

/// `out` has the type of `a`, or float32 for bfloat16. So it is for the next three too.
void sum(Stream& stream, View out, ConstView a);
/// NaN for no elements.
void mean(Stream& stream, View out, ConstView a);
/// Skips NaN, and gives it only where there is nothing else.
void reduce_min(Stream& stream, View out, ConstView a);
/// Skips NaN, and gives it only where there is nothing else.
void reduce_max(Stream& stream, View out, ConstView a);
/// The first position of the largest value, counted row by row; -1 where there is only NaN.
/// `out` is int32, or float64 for positions past 2^31.
void argmax(Stream& stream, View out, ConstView a);

}  // namespace matchstick::ops
