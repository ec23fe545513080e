#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

// g++ 12 crashes on this initializer inside a class template.
inline constexpr LossTraits huber_traits{
    "huber",
    "Half the squared error for small errors, and linear for large ones.",
    {Setting{"delta",
             "The error at which the loss turns linear.",
             1,
             {.low = 0},
             /*excludes_low=*/true}}};

template <class T>
struct Huber {
  static constexpr LossTraits traits = huber_traits;
  T delta;

  Huber(const LossSettings& settings, Index /*outputs*/) : delta(static_cast<T>(settings[0])) {}

  MATCHSTICK_HD T value(T output, T target) const {
    const T slope = derivative(output, target);
    return slope * (output - target - slope / 2);
  }
  MATCHSTICK_HD T derivative(T output, T target) const {
    const T error = output - target;
    return error > delta ? delta : error < -delta ? -delta : error;
  }
};

}  // namespace matchstick::detail::loss
