#pragma once

// These element-wise operations move values, and take every scalar type.

#include <matchstick/kernels/stream.hpp>

namespace matchstick::ops {

/// Sets every element to `value`, which is a number or a 1x1 view.
void fill(Stream& stream, View out, const Operand& value);

/// Copies `a` to `out`. To transpose or repeat a matrix, copy a transposed or broadcast view of it.
void copy(Stream& stream, View out, ConstView a);

/// Casts `a` to the type of `out`. A cast to int32 truncates and saturates, and turns NaN into 0.
void convert(Stream& stream, View out, ConstView a);

}  // namespace matchstick::ops
