#pragma once

#include <array>
#include <matchstick/kernels/detail/formula_traits.hpp>
#include <matchstick/kernels/stream.hpp>
#include <vector>

#include "kernels/internal/loss_scale.hpp"

namespace matchstick::detail {

inline constexpr int max_loss_settings = 3;
inline constexpr int max_quantiles = 32;

/// What a loss takes its targets to be.
enum class LossTargets : std::uint8_t {
  values,      ///< They are any numbers, or the 0 and 1 that stand for classes.
  quantities,  ///< They are numbers to estimate, so the task must be regression.
  labels,      ///< Each output has its own 0 or 1.
  one_class,   ///< Each row has one class, and each class has an output.
};

struct LossTraits {
  std::string_view name;
  std::string_view description;
  std::array<Setting, max_loss_settings> settings = {};
  LossTargets targets = LossTargets::values;
  /// The last layer, if the loss computes that itself for stability, and so takes logits.
  std::string_view head = {};
  /// Whether the loss has no lower bound unless the outputs lie between 0 and 1.
  bool needs_probabilities = false;
  /// Whether it matters where a target's 0 is, so that targets may be scaled but not shifted.
  bool keeps_zero = false;
  /// Whether it takes a list of quantiles in place of settings, and needs an output for each.
  bool has_quantiles = false;
};

/// The traits of each built-in loss.
const std::vector<LossTraits>& loss_traits();

/// The values of a loss's settings, in the order of its traits, or else its quantiles. Zeros
/// follow.
using LossSettings = std::array<double, max_quantiles>;

/// A loss that is chosen at run time.
struct LossFormula {
  int index = 0;  ///< Its place in `loss_traits()`.
  LossSettings settings = {};
  Index outputs_per_target = 1;
};

struct LossOperands {
  ConstView outputs;  ///< They are float32 or float64.
  /// The targets have the outputs' type, with a column for each target, or are an int32 column of
  /// classes. A class stands for a one-hot row, or for 0 or 1 where there is one output. A class
  /// that is out of range makes the loss NaN.
  ConstView targets;
  View row_losses;  ///< Each row's loss is added to this float64 column.
  /// If it is not empty, it gets the gradient of the rows' mean loss. It may have 16 bits when the
  /// outputs are float32.
  View gradient;
  ConstView weights;  ///< If it is not empty, this float32 column scales each row's loss.
  /// If it is set, the gradient is that of the rows' summed loss, times the scale's factor.
  StepScaling scaling = {};
};

/// Computes the loss and its gradient in one pass.
void compute_loss(Stream& stream, const LossFormula& formula, const LossOperands& operands);

/// Writes targets that `LossOperands` allows in the shape and type of `out`.
void expand_targets(Stream& stream, View out, ConstView targets);

/// Does the rest of `compute_loss`, for a loss whose value and derivative at each output are given.
void finish_loss(Stream& stream, ConstView values, ConstView derivatives,
                 const LossOperands& operands);

}  // namespace matchstick::detail
