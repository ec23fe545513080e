#pragma once

// Calls any activation in one way, whether it has a setting or not.

#include <matchstick/kernels/activations.hpp>

namespace matchstick::detail {

template <class Activation, class T, class Number>
MATCHSTICK_HD T activation_value(const T& x, [[maybe_unused]] Number setting) {
  if constexpr (requires { Activation::value(x); }) {
    return Activation::value(x);
  } else {
    return Activation::value(x, T(setting));
  }
}

template <class Activation, class T, class Number>
MATCHSTICK_HD T activation_derivative(T x, [[maybe_unused]] Number setting) {
  if constexpr (requires { Activation::derivative(x); }) {
    return Activation::derivative(x);
  } else {
    return Activation::derivative(x, T(setting));
  }
}

/// Calls `visit<Activation>()` for the activation that the formula names.
template <class Visit>
void with_activation(const ActivationFormula& formula, const Visit& visit) {
  for_each_formula<activation::All>([&]<class Activation>(int index) {
    if (index == formula.index) visit.template operator()<Activation>();
  });
}

}  // namespace matchstick::detail
