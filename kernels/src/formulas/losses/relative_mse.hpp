#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

// g++ 12 crashes on this initializer inside a class template.
inline constexpr LossTraits relative_mse_traits{
    .name = "relative_mse",
    .description = "The squared error, divided by the target's square plus epsilon.",
    .settings = {Setting{
        "epsilon", "It limits the weight of targets near 0.", 0.01, {.low = 1e-30}}},
    .targets = LossTargets::quantities,
    .keeps_zero = true};

template <class T>
struct RelativeSquaredError {
  static constexpr LossTraits traits = relative_mse_traits;
  T epsilon;

  RelativeSquaredError(const LossSettings& settings, Index /*outputs*/)
      : epsilon(static_cast<T>(settings[0])) {}

  MATCHSTICK_HD T value(T output, T target) const {
    return (output - target) * derivative(output, target) / 2;
  }
  MATCHSTICK_HD T derivative(T output, T target) const {
    return 2 * (output - target) / (target * target + epsilon);
  }
};

}  // namespace matchstick::detail::loss
