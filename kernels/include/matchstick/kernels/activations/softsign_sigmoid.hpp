#pragma once

#include <matchstick/kernels/activations/softsign.hpp>

namespace matchstick::activation {

struct SoftsignSigmoid {
  static constexpr std::string_view name = "softsign_sigmoid";
  static constexpr detail::ActivationTraits traits{
      .description = "0.5 - 0.5 x / (1 + |x|), which falls from 1 to 0.",
      .range = {0, 1},
      .gain = 2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return T(0.5) - T(0.5) * Softsign::value(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return T(-0.5) * Softsign::derivative(x);
  }
};

}  // namespace matchstick::activation
