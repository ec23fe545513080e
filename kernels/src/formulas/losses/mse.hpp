#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

template <class T>
struct SquaredError {
  static constexpr LossTraits traits{"mse", "The mean squared error."};

  MATCHSTICK_HD T value(T output, T target) const { return (output - target) * (output - target); }
  MATCHSTICK_HD T derivative(T output, T target) const { return 2 * (output - target); }
};

}  // namespace matchstick::detail::loss
