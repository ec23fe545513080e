#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

template <class T>
struct AbsoluteError {
  static constexpr LossTraits traits{"mae", "The mean absolute error."};

  MATCHSTICK_HD T value(T output, T target) const { return std::abs(output - target); }
  MATCHSTICK_HD T derivative(T output, T target) const {
    return output > target ? T(1) : output < target ? T(-1) : T(0);
  }
};

}  // namespace matchstick::detail::loss
