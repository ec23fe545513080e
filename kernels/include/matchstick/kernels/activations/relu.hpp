#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

/// Gives x if it is above 0, and otherwise 0, so NaN gives 0. Export can't trace a branch, so it
/// has an overload of this function.
template <class T>
MATCHSTICK_HD T positive_part(T x) {
  return x > 0 ? x : T(0);
}

struct Relu {
  static constexpr std::string_view name = "relu";
  static constexpr detail::ActivationTraits traits{
      .description = "max(x, 0).", .range = {.low = 0}, .gain = std::numbers::sqrt2};

  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return positive_part(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return x > 0 ? T(1) : T(0);
  }
};

}  // namespace matchstick::activation
