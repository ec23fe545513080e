#pragma once

#include <matchstick/kernels/activations/sigmoid.hpp>

namespace matchstick::activation {

struct Swish {
  static constexpr std::string_view name = "swish";
  static constexpr detail::ActivationTraits traits{
      .description = "x sigmoid(x), which PyTorch calls SiLU.",
      .range = {.low = -0.28},
      .gain = std::numbers::sqrt2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return x * Sigmoid::value(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = Sigmoid::value(x);
    return y + x * y * (1 - y);
  }
};

}  // namespace matchstick::activation
