#pragma once

#include <matchstick/kernels/activations/relu.hpp>
#include <matchstick/kernels/activations/sigmoid.hpp>

namespace matchstick::activation {

struct Softplus {
  static constexpr std::string_view name = "softplus";
  static constexpr detail::ActivationTraits traits{
      .description = "log(1 + exp(x)), a smooth ReLU that is always positive.",
      .range = {.low = 0},
      .gain = std::numbers::sqrt2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::abs;
    using std::exp;
    using std::log1p;
    return positive_part(x) + log1p(exp(-abs(x)));  // This form can't overflow.
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return Sigmoid::value(x);
  }
};

}  // namespace matchstick::activation
