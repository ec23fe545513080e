#pragma once

// BLAS can address a matrix that is row-major or column-major, with any leading dimension (pitch).

#include <algorithm>
#include <matchstick/kernels/view.hpp>

namespace matchstick::detail {

inline bool in_row_order(ConstView view) {
  return (view.columns == 1 || view.column_stride == 1) &&
         (view.rows == 1 || view.row_stride >= view.columns);
}

inline bool suits_blas(ConstView view) {
  return in_row_order(view) || in_row_order(view.transposed());
}

/// Returns the leading dimension of a view that suits BLAS.
inline Index pitch_of(ConstView view) {
  if (!in_row_order(view)) view = view.transposed();
  return std::max(view.row_stride, view.columns);
}

}  // namespace matchstick::detail
