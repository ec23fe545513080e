#pragma once

#include "kernels/src/formulas/losses/custom_error.hpp"
#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

/// The custom error, or its derivative, as an element-wise operation.
template <bool Derivative>
struct CustomErrorMap {
  using Types = Floats;
  loss::CustomError<float> in_float;
  loss::CustomError<double> in_double;

  explicit CustomErrorMap(const ops::CustomError& error)
      : in_float({error.threshold, error.false_off_scale, error.false_on_scale}, 1),
        in_double({error.threshold, error.false_off_scale, error.false_on_scale}, 1) {}

  MATCHSTICK_HD float operator()(float v, float ideal) const { return at(in_float, v, ideal); }
  MATCHSTICK_HD double operator()(double v, double ideal) const { return at(in_double, v, ideal); }

  template <class T>
  MATCHSTICK_HD static T at(const loss::CustomError<T>& formula, T v, T ideal) {
    return Derivative ? formula.derivative(v, ideal) : formula.value(v, ideal);
  }
};

}  // namespace matchstick::detail
