#pragma once

#include "kernels/internal/loss.hpp"

namespace matchstick::detail::loss {

/// The pinball loss. Each target has an output for each of the quantiles, side by side.
template <class T>
struct Quantile {
  static constexpr LossTraits traits{
      .name = "quantile",
      .description = "Predicts several quantiles of each target at once.",
      .targets = LossTargets::quantities,
      .has_quantiles = true};
  int count = 0;
  T levels[max_quantiles] = {};

  Quantile(const LossSettings& settings, Index /*outputs*/) {
    for (; count < max_quantiles && settings[count] > 0; ++count)
      levels[count] = static_cast<T>(settings[count]);
  }

  template <class Group, class Output, class Target, class Finish>
  MATCHSTICK_HD void row(const Group& group, const Output& output, const Target& target,
                         const Finish& finish) const {
    const auto error = [&](Index i) { return output(i) - target(i / count); };
    const auto derivative = [&](Index i) {
      return ((error(i) > 0 ? T(1) : T(0)) - levels[i % count]) / static_cast<T>(group.columns);
    };
    finish(group.sum([&](Index i) { return derivative(i) * error(i); }), derivative);
  }
};

}  // namespace matchstick::detail::loss
