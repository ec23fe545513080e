#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

struct Gelu {
  static constexpr std::string_view name = "gelu";
  static constexpr detail::ActivationTraits traits{
      .description = "x times the chance that a standard normal value is below x.",
      .range = {.low = -0.17},
      .gain = std::numbers::sqrt2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return x * normal_below(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    constexpr double peak_density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    return normal_below(x) + x * T(peak_density) * std::exp(T(-0.5) * x * x);
  }
  template <class T>
  MATCHSTICK_HD static T normal_below(T x) {
    using std::erf;
    return T(0.5) + T(0.5) * erf(x * T(1 / std::numbers::sqrt2));
  }
};

}  // namespace matchstick::activation
