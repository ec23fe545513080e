#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

/// The negative log likelihood of a count, without the term that no network can change.
template <class T>
struct Poisson {
  static constexpr LossTraits traits{
      .name = "poisson",
      .description = "For counts and rates. The network ends in exp, and predicts their mean.",
      .targets = LossTargets::quantities,
      .head = "exp"};

  MATCHSTICK_HD T value(T log_rate, T count) const { return std::exp(log_rate) - count * log_rate; }
  MATCHSTICK_HD T derivative(T log_rate, T count) const { return std::exp(log_rate) - count; }
};

}  // namespace matchstick::detail::loss
