#pragma once

// The rest of activations.hpp, which training doesn't call: bare derivatives and the custom
// error. Only derivatives.cpp and derivatives.cu include this.

#include "kernels/internal/activation_list.hpp"
#include "kernels/src/formulas/custom_error.hpp"
#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

template <class Activation>
struct DerivativeOf {
  using Types = Floats;
  template <class T>
  MATCHSTICK_HD T operator()(T x) const {
    return Activation::derivative(x);
  }
};

#define MATCHSTICK_COMPILE_DERIVATIVE(Activation) MATCHSTICK_COMPILE(DerivativeOf<Activation>)
MATCHSTICK_EACH_ACTIVATION(MATCHSTICK_COMPILE_DERIVATIVE);

template <bool Derivative>
struct CustomErrorMap {
  using Types = Floats;
  CustomErrorFormula<float> in_float;
  CustomErrorFormula<double> in_double;

  explicit CustomErrorMap(const ops::CustomError& settings)
      : in_float(settings), in_double(settings) {}

  MATCHSTICK_HD float operator()(float v, float ideal) const { return at(in_float, v, ideal); }
  MATCHSTICK_HD double operator()(double v, double ideal) const { return at(in_double, v, ideal); }

  template <class T>
  MATCHSTICK_HD static T at(const CustomErrorFormula<T>& formula, T v, T ideal) {
    return Derivative ? formula.derivative(v, ideal) : formula.value(v, ideal);
  }
};

}  // namespace matchstick::detail
