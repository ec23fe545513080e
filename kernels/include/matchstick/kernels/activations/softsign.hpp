#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

struct Softsign {
  static constexpr std::string_view name = "softsign";
  static constexpr detail::ActivationTraits traits{
      .description = "x / (1 + |x|), which is shaped like tanh.", .range = {-1, 1}};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::abs;
    return x / (1 + abs(x));
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T divisor = 1 + std::abs(x);
    return 1 / (divisor * divisor);
  }
};

}  // namespace matchstick::activation
