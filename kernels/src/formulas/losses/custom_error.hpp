#pragma once

#include <matchstick/kernels/activations.hpp>

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

// g++ 12 crashes on this initializer inside a class template.
inline constexpr LossTraits custom_error_traits{
    .name = "custom_error",
    .description = "Prices a miss differently from a false alarm.",
    .settings = {Setting{"threshold",
                         "Outputs and targets above it are on.",
                         ops::CustomError().threshold,
                         {0, 1},
                         /*excludes_low=*/true,
                         /*excludes_high=*/true},
                 Setting{"false_off_scale",
                         "The factor on the error of a miss.",
                         ops::CustomError().false_off_scale,
                         {.low = 0}},
                 Setting{"false_on_scale",
                         "The factor on the error of a false alarm.",
                         ops::CustomError().false_on_scale,
                         {.low = 0}}},
    .targets = LossTargets::labels,
    .needs_probabilities = true};

template <class T>
struct CustomError {
  static constexpr LossTraits traits = custom_error_traits;
  T threshold;
  T false_off_scale;
  T false_on_scale;

  CustomError(const LossSettings& settings, Index /*outputs*/)
      : threshold(static_cast<T>(settings[0])),
        false_off_scale(static_cast<T>(settings[1])),
        false_on_scale(static_cast<T>(settings[2])) {}

  MATCHSTICK_HD T value(T v, T ideal) const {
    return scale(v, ideal) * (ideal > threshold ? 1 - v : v * v);
  }
  MATCHSTICK_HD T derivative(T v, T ideal) const {
    return scale(v, ideal) * (ideal > threshold ? T(-1) : 2 * v);
  }
  MATCHSTICK_HD T scale(T v, T ideal) const {
    const T off = false_off_scale;  // Loading both first lets a loop over this vectorise.
    const T on = false_on_scale;
    return ideal > threshold ? (v < threshold ? off : T(1)) : (v > threshold ? on : T(1));
  }
};

}  // namespace matchstick::detail::loss
