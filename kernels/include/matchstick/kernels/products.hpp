#pragma once

// These products take any views of float32 or float64. The output must not overlap an input.

#include <matchstick/kernels/stream.hpp>

namespace matchstick::ops {

/// c = alpha a b + beta c. If beta is 0, c is not read. `a` and `b` may also be of a 16-bit type,
/// with `c` of that type or float32.
void matmul(Stream& stream, View c, ConstView a, ConstView b, double alpha = 1, double beta = 0);

/// out = a v, where `out` and `v` are each one row or one column. For a^T u, transpose the view.
void matvec(Stream& stream, View out, ConstView a, ConstView v);

}  // namespace matchstick::ops
