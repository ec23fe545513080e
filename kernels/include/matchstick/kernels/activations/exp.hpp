#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

struct Exp {
  static constexpr std::string_view name = "exp";
  static constexpr detail::ActivationTraits traits{
      .description = "The exponential, for outputs that must be positive.", .range = {.low = 0}};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::exp;
    return exp(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return value(x);
  }
};

}  // namespace matchstick::activation
