#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/checks.hpp"
#include "kernels/src/ops/loss_call.hpp"

namespace matchstick::detail {

const std::vector<LossTraits>& loss_traits() {
  static const std::vector<LossTraits> all = [] {
    std::vector<LossTraits> traits;
    for_each_formula<loss::All<float>>(
        [&]<class Loss>(int /*index*/) { traits.push_back(Loss::traits); });
    return traits;
  }();
  return all;
}

void compute_loss(Stream& stream, const LossFormula& formula, const LossOperands& operands) {
  const Checks checks("loss(outputs, targets, row_losses, gradient, weights)");
  const auto& [outputs, targets, row_losses, gradient, weights, scaling] = operands;
  checks.device(0, outputs, stream);
  if (!includes(Reals(), outputs.scalar)) checks.reject_scalar(0, outputs.scalar);

  const bool classes = targets.scalar == Scalar::int32;
  checks.device(1, targets, stream);
  checks.shape(1, targets, outputs.rows,
               classes ? 1 : outputs.columns / formula.outputs_per_target);
  if (!classes) checks.scalar(1, targets, outputs.scalar);

  checks.device(2, row_losses, stream);
  checks.shape(2, row_losses, outputs.rows, 1);
  checks.scalar(2, row_losses, Scalar::float64);

  if (!gradient.empty()) {
    checks.device(3, gradient, stream);
    checks.shape(3, gradient, outputs.rows, outputs.columns);
    if (arithmetic_of(gradient.scalar) != outputs.scalar) {
      checks.scalar(3, gradient, outputs.scalar);
    }
  }
  if (!weights.empty()) {
    checks.device(4, weights, stream);
    checks.shape(4, weights, outputs.rows, 1);
    checks.scalar(4, weights, Scalar::float32);
  }
  launch(stream, LossCall{formula, operands});
}

void expand_targets(Stream& stream, View out, ConstView targets) {
  if (targets.scalar != Scalar::int32) return ops::copy(stream, out, targets);
  launch(stream, OneHotCall{out, targets});
}

void finish_loss(Stream& stream, ConstView values, ConstView derivatives,
                 const LossOperands& operands) {
  launch(stream, GivenLossCall{{values, derivatives, operands.row_losses, operands.gradient,
                                operands.weights, operands.scaling}});
}

}  // namespace matchstick::detail
