#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

struct Sigmoid {
  static constexpr std::string_view name = "sigmoid";
  static constexpr detail::ActivationTraits traits{
      .description = "1 / (1 + exp(-x)).", .range = {0, 1}, .gain = 2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::exp;
#ifdef __CUDA_ARCH__
    // Exact division has a branch that costs swish a tenth of its bandwidth. This is within two
    // units in the last place.
    if constexpr (std::is_same_v<T, float>) return __fdividef(1, 1 + exp(-x));
#endif
    return 1 / (1 + exp(-x));
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = value(x);
    return y * (1 - y);
  }
};

}  // namespace matchstick::activation
