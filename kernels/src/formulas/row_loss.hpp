#pragma once

// The losses' formulas, for every device and engine.

#include "kernels/internal/loss.hpp"
#include "kernels/src/formulas/custom_error.hpp"
#include "kernels/src/formulas/row_softmax.hpp"

namespace matchstick::detail {

// A loss that is a mean over all outputs gives its value and derivative for one of them.

template <class T>
struct BinaryCrossEntropy {
  MATCHSTICK_HD static T value(T logit, T target) {
    return activation::Relu::value(logit) - logit * target + std::log1p(std::exp(-std::abs(logit)));
  }
  MATCHSTICK_HD static T derivative(T logit, T target) {
    return activation::Sigmoid::value(logit) - target;
  }
};

template <class T>
struct SquaredError {
  MATCHSTICK_HD static T value(T output, T target) { return (output - target) * (output - target); }
  MATCHSTICK_HD static T derivative(T output, T target) { return 2 * (output - target); }
};

template <class T>
struct AbsoluteError {
  MATCHSTICK_HD static T value(T output, T target) { return std::abs(output - target); }
  MATCHSTICK_HD static T derivative(T output, T target) {
    return output > target ? T(1) : output < target ? T(-1) : T(0);
  }
};

template <class T>
struct HuberError {
  T delta;
  MATCHSTICK_HD T value(T output, T target) const {
    const T slope = derivative(output, target);
    return slope * (output - target - slope / 2);
  }
  MATCHSTICK_HD T derivative(T output, T target) const {
    const T error = output - target;
    return error > delta ? delta : error < -delta ? -delta : error;
  }
};

/// A class as a row of targets: one-hot, or 0 or 1 where there is one output. One that is out of
/// range gives NaN.
template <class T, class Count>
struct ClassTargets {
  Count hot;
  T cold;

  MATCHSTICK_HD ClassTargets(Count label, Count columns)
      : hot(columns == 1 ? label - 1 : label),
        cold(label >= 0 && label < (columns == 1 ? 2 : columns) ? T(0) : T(NAN)) {}
  MATCHSTICK_HD T operator()(Count column) const { return column == hot ? T(1) : cold; }
};

/// Any of the losses, on one row.
template <class T>
class RowLoss {
 public:
  RowLoss(const LossFormula& formula, Index columns)
      : kind_(formula.kind),
        inverse_columns_(1 / static_cast<T>(columns)),
        kept_(static_cast<T>(1 - formula.label_smoothing)),
        spread_(static_cast<T>(formula.label_smoothing) *
                (kind_ == Kind::cross_entropy ? inverse_columns_ : T(0.5))),
        huber_{static_cast<T>(formula.delta)},
        custom_(formula.custom) {}

  /// Calls `finish(loss, slope)`, where `slope` gives the loss's derivative by a column's output.
  /// For cross-entropy, the targets must add up to 1.
  template <class Team, class Output, class Target, class Finish>
  MATCHSTICK_HD void operator()(const Team& team, const Output& output, const Target& sharp_target,
                                const Finish& finish) const {
    const auto target = [&](auto i) { return kept_ * sharp_target(i) + spread_; };
    const auto mean_of = [&](const auto& formula) {
      const T total = team.sum([&](auto i) { return formula.value(output(i), target(i)); });
      finish(inverse_columns_ * total,
             [&](auto i) { return inverse_columns_ * formula.derivative(output(i), target(i)); });
    };
    if (kind_ == Kind::cross_entropy) {
      const auto softmax = row_softmax(team, output);
      const T below_top = team.sum([&](auto i) { return target(i) * (softmax.top - output(i)); });
      return finish(std::log(softmax.total) + below_top,
                    [&](auto i) { return softmax.probability(i) - target(i); });
    }
    if (kind_ == Kind::mse) return mean_of(SquaredError<T>());
    if (kind_ == Kind::binary_cross_entropy) return mean_of(BinaryCrossEntropy<T>());
    if (kind_ == Kind::mae) return mean_of(AbsoluteError<T>());
    if (kind_ == Kind::huber) return mean_of(huber_);
    return mean_of(custom_);
  }

 private:
  using Kind = LossFormula::Kind;

  Kind kind_;
  T inverse_columns_;
  T kept_;    ///< the share of a target that label smoothing leaves
  T spread_;  ///< and what it adds to each
  HuberError<T> huber_;
  CustomErrorFormula<T> custom_;
};

}  // namespace matchstick::detail
