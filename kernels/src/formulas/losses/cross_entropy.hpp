#pragma once

#include "kernels/internal/loss.hpp"
#include "kernels/src/formulas/row_softmax.hpp"

namespace matchstick::detail::loss {

/// Moves a share of each target evenly to all the classes.
template <class T>
struct LabelSmoothing {
  static constexpr Setting setting{
      .name = "label_smoothing",
      .description = "The share of each target that is spread over all classes.",
      .allowed = {0, 1},
      .excludes_high = true};
  T kept;
  T added;

  LabelSmoothing(double share, Index classes)
      : kept(static_cast<T>(1 - share)),
        added(static_cast<T>(share) * (1 / static_cast<T>(classes))) {}

  MATCHSTICK_HD T operator()(T target) const { return kept * target + added; }
};

template <class T>
struct CrossEntropy {
  static constexpr LossTraits traits{
      .name = "cross_entropy",
      .description = "The log loss of a softmax, for one class out of several.",
      .settings = {LabelSmoothing<T>::setting},
      .targets = LossTargets::one_class,
      .head = "softmax"};
  LabelSmoothing<T> smoothed;

  CrossEntropy(const LossSettings& settings, Index outputs) : smoothed(settings[0], outputs) {}

  /// The targets must add up to 1.
  template <class Group, class Logit, class Target, class Finish>
  MATCHSTICK_HD void row(const Group& group, const Logit& logit, const Target& target,
                         const Finish& finish) const {
    const auto softmax = row_softmax(group, logit);
    const T below_top =
        group.sum([&](auto i) { return smoothed(target(i)) * (softmax.top - logit(i)); });
    finish(logarithm(softmax.total) + below_top,
           [&](auto i) { return softmax.probability(i) - smoothed(target(i)); });
  }
};

}  // namespace matchstick::detail::loss
