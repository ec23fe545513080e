#pragma once

// These are the formulas of arithmetic.hpp. Only arithmetic.cpp and arithmetic.cu include them.

#include <matchstick/kernels/arithmetic.hpp>

#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

/// Casts an operand to a type whose overflow is defined: int32 becomes unsigned, and so wraps.
template <class T>
MATCHSTICK_HD auto wrap(T value) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, std::uint32_t, T>>(value);
}

template <class T>
MATCHSTICK_HD T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (b == -1) return T(-wrap(a));
  }
  return a / b;
}

template <class T>
MATCHSTICK_HD T magnitude(T a) {
  if constexpr (std::is_integral_v<T>) {
    return a < 0 ? T(-wrap(a)) : a;
  } else {
    return std::abs(a);
  }
}

// clang-format off
MATCHSTICK_FORMULA(Add, Numbers, (T a, T b), T(wrap(a) + wrap(b)));
MATCHSTICK_FORMULA(Subtract, Numbers, (T a, T b), T(wrap(a) - wrap(b)));
MATCHSTICK_FORMULA(Multiply, Numbers, (T a, T b), T(wrap(a) * wrap(b)));
MATCHSTICK_FORMULA(Divide, Numbers, (T a, T b), quotient(a, b));
MATCHSTICK_FORMULA(Square, Numbers, (T a), T(wrap(a) * wrap(a)));
MATCHSTICK_FORMULA(Abs, Numbers, (T a), magnitude(a));
MATCHSTICK_FORMULA(Binarize, Numbers, (T a, T s), a > s ? T(1) : T(0));
MATCHSTICK_FORMULA(Affine, Numbers, (T y, T s, T t), T(wrap(s) * wrap(y) + wrap(t)));
MATCHSTICK_FORMULA(ShiftScale, Numbers, (T a, T s, T t), T(wrap(s) * (wrap(a) + wrap(t))));
MATCHSTICK_FORMULA(MultiplyAffine, Numbers, (T y, T a, T s, T t), Multiply()(y, Affine()(a, s, t)));
MATCHSTICK_FORMULA(AddProduct, Numbers, (T y, T a, T b), Affine()(b, a, y));
MATCHSTICK_FORMULA(AddProductAffine, Numbers, (T y, T a, T b, T s, T t),
                   AddProduct()(y, a, Affine()(b, s, t)));
// clang-format on

struct Scaled {
  using Types = Numbers;
  bool divide;
  bool negate;

  explicit Scaled(const ops::Scale& scale) : divide(scale.divide), negate(scale.negate) {}

  template <class T>
  MATCHSTICK_HD T operator()(T a, T s) const {
    const T scale = negate ? T(-wrap(s)) : s;
    return divide ? quotient(a, scale) : Multiply()(a, scale);
  }
};

struct ScaledSum {
  using Types = Numbers;
  Scaled first;
  Scaled second;

  template <class T>
  MATCHSTICK_HD T operator()(T a, T s, T b, T t) const {
    return Add()(first(a, s), second(b, t));
  }
};

struct AddScaledSum {
  using Types = Numbers;
  ScaledSum sum;

  template <class T>
  MATCHSTICK_HD T operator()(T y, T a, T s, T b, T t) const {
    return Add()(y, sum(a, s, b, t));
  }
};

struct Rank1Update {
  using Types = Reals;
  Scaled scaled;

  template <class T>
  MATCHSTICK_HD T operator()(T a, T u, T v, T alpha) const {
    return a + scaled(u, alpha) * v;
  }
};

}  // namespace matchstick::detail
