#pragma once

#include <matchstick/kernels/activations/relu.hpp>

namespace matchstick::activation {

struct LeakyRelu {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr detail::ActivationTraits traits{
      .description = "x above 0, and a small share of x below it.",
      .gain = std::numbers::sqrt2,
      .setting = {"negative_slope", "The slope below 0.", 0.01, {0, 1}, /*excludes_low=*/true}};

  template <class T>
  MATCHSTICK_HD static T value(T x, T negative_slope) {
    const T positive = positive_part(x);
    return positive + negative_slope * (x - positive);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x, T negative_slope) {
    return x > 0 ? T(1) : negative_slope;
  }
};

}  // namespace matchstick::activation
