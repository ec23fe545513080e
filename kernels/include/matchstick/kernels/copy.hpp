#pragma once

// Element-wise operations that move values, for every scalar type.

#include <matchstick/kernels/stream.hpp>

namespace matchstick::ops {

/// Sets every element to `value`: a number, or a 1x1 view.
void fill(Stream& stream, View out, const Operand& value);

/// out = a. Through a transposed view it transposes, and through a broadcast one it repeats.
void copy(Stream& stream, View out, ConstView a);

/// Casts to out's type. To int32 it goes towards zero and saturates, and NaN gives 0.
void convert(Stream& stream, View out, ConstView a);

}  // namespace matchstick::ops
