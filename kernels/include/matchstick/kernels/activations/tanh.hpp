#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

struct Tanh {
  static constexpr std::string_view name = "tanh";
  static constexpr detail::ActivationTraits traits{.description = "The hyperbolic tangent.",
                                                   .range = {-1, 1}};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::tanh;
    return tanh(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = value(x);
    return 1 - y * y;
  }
};

}  // namespace matchstick::activation
