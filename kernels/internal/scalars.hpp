#pragma once

// These helpers turn a view, whose scalar type is known only at run time, into typed elements.

#include <cmath>
#include <cstdlib>
#include <matchstick/kernels/view.hpp>

#ifdef __CUDACC__
/// Marks a function that each compiler builds for its own device alone.
#define MATCHSTICK_NATIVE __device__ __forceinline__
#else
#define MATCHSTICK_NATIVE MATCHSTICK_HD
#endif

namespace matchstick::detail {

template <class... Types>
struct TypeList {};

using Reals = TypeList<float, double>;
using Floats = TypeList<float, double, Half>;
using Numbers = TypeList<float, double, std::int32_t>;
using AllScalars = TypeList<float, double, std::int32_t, Half>;

/// Whether kernels store elements of this type as `T`.
template <class T>
constexpr bool is_stored_as(Scalar scalar) {
  if constexpr (std::is_same_v<T, Half>) {
    return is_half(scalar);
  } else {
    return scalar == scalar_of<T>;
  }
}

template <class... Types>
constexpr bool includes(TypeList<Types...> /*types*/, Scalar scalar) {
  return (is_stored_as<Types>(scalar) || ...);
}

/// Calls `visit<T>()` for the type of the list that `scalar` names.
template <class... Types, class Visit>
void with_scalar(TypeList<Types...> /*types*/, Scalar scalar, const Visit& visit) {
  ((is_stored_as<Types>(scalar) ? visit.template operator()<Types>() : void()), ...);
}

/// A typed view for formulas. It checks nothing, and reads and writes in the arithmetic type.
template <class T>
struct Matrix {
  using Number = Arithmetic<std::remove_const_t<T>>;
  T* data;
  Index row_stride;
  Index column_stride;
  Codec<std::remove_const_t<T>> codec;

  template <class Void>
  Matrix(const BasicView<Void>& view)
      : data(static_cast<T*>(view.data)),
        row_stride(view.row_stride),
        column_stride(view.column_stride),
        codec(view.scalar) {}

  MATCHSTICK_HD Number operator()(Index row, Index column) const {
    return codec.decode(data[row * row_stride + column * column_stride]);
  }
  MATCHSTICK_HD void set(Index row, Index column, Number value) const {
    data[row * row_stride + column * column_stride] = codec.encode(value);
  }
};

/// Whether neighbours in a column are closer in memory than neighbours in a row.
inline bool runs_down_columns(ConstView view) {
  return view.rows > 1 && std::abs(view.row_stride) < std::abs(view.column_stride);
}

/// These two give the results of fmin and fmax, in a form that the compiler can vectorise.
template <class T>
MATCHSTICK_HD T smaller(T a, T b) {
  return a < b || b != b ? a : b;
}
template <class T>
MATCHSTICK_HD T larger(T a, T b) {
  return a > b || b != b ? a : b;
}

}  // namespace matchstick::detail
