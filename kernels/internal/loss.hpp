#pragma once

#include <array>
#include <matchstick/kernels/detail/formula_traits.hpp>
#include <matchstick/kernels/stream.hpp>
#include <vector>

namespace matchstick::detail {

inline constexpr int max_loss_settings = 3;

/// What a loss takes its targets to be.
enum class LossTargets : std::uint8_t {
  values,
  labels,     ///< Each output has its own 0 or 1.
  one_class,  ///< Each row has one class, and each class has an output.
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
};

/// The traits of each built-in loss.
const std::vector<LossTraits>& loss_traits();

/// The values of a loss's settings, in the order of its traits.
using LossSettings = std::array<double, max_loss_settings>;

/// A loss that is chosen at run time.
struct LossFormula {
  int index = 0;  ///< Its place in `loss_traits()`.
  LossSettings settings = {};
};

struct LossOperands {
  ConstView outputs;  ///< They are float32 or float64.
  /// The targets have the outputs' shape and type, or are an int32 column of classes. A class
  /// stands for a one-hot row, or for 0 or 1 where there is one output. A class that is out of
  /// range makes the loss NaN.
  ConstView targets;
  View row_losses;  ///< Each row's loss is added to this float64 column.
  /// If it is not empty, it gets the gradient of the rows' mean loss. It may be bfloat16 when the
  /// outputs are float32.
  View gradient;
  ConstView weights;  ///< If it is not empty, this float32 column scales each row's loss.
};

/// Computes the loss and its gradient in one pass.
void compute_loss(Stream& stream, const LossFormula& formula, const LossOperands& operands);

}  // namespace matchstick::detail
