#pragma once

// The activation kernels that training uses. Only activations.cpp and activations.cu include this.

#include "kernels/internal/activation_list.hpp"
#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

template <class Activation>
struct ValueOf {
  using Types = Floats;
  template <class T>
  MATCHSTICK_HD T operator()(T x) const {
    return Activation::value(x);
  }
};

template <class Activation>
struct BackwardOf {
  using Types = Floats;
  template <class T>
  MATCHSTICK_HD T operator()(T x, T gradient) const {
    return gradient * Activation::derivative(x);
  }
};

#define MATCHSTICK_COMPILE_LAYER(Activation) \
  MATCHSTICK_COMPILE(ValueOf<Activation>);   \
  MATCHSTICK_COMPILE(BackwardOf<Activation>)
MATCHSTICK_EACH_ACTIVATION(MATCHSTICK_COMPILE_LAYER);

}  // namespace matchstick::detail
