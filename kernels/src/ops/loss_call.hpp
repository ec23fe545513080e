#pragma once

#include "kernels/src/formulas/row_loss.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

template <class T, class Gradient>
struct LossFunctor {
  RowLoss<T> row_loss;
  Matrix<const T> outputs;
  Matrix<const T> values;
  Matrix<const std::int32_t> classes;
  bool has_classes;
  Matrix<const float> weights;
  Matrix<double> row_losses;
  Matrix<Gradient> gradient;
  T inverse_rows;

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const ClassTargets<T, Index> one_hot(has_classes ? classes(row, 0) : 0, group.columns);
    const T weight = weights.data != nullptr ? weights(row, 0) : 1;
    row_loss(
        group, [&](Index column) { return outputs(row, column); },
        [&](Index column) { return has_classes ? one_hot(column) : values(row, column); },
        [&](T loss, const auto& slope) {
          if (group.leads()) row_losses.set(row, 0, row_losses(row, 0) + weight * loss);
          if (gradient.data == nullptr) return;
          const T scale = weight * inverse_rows;
          group.each([&](Index column) { gradient.set(row, column, scale * slope(column)); });
        });
  }
};

struct LossCall {
  const LossFormula& formula;
  const LossOperands& operands;

  template <class Loops>
  void run(Stream& stream) const {
    const ConstView& outputs = operands.outputs;
    const View gradient = operands.gradient.empty() ? View() : operands.gradient;
    const Scalar scalar = gradient.empty() ? outputs.scalar : gradient.scalar;
    with_scalar(Floats(), scalar, [&]<class Gradient>() {
      using T = Arithmetic<Gradient>;
      const LossFunctor<T, Gradient> functor{
          {formula, outputs.columns},
          outputs,
          operands.targets,
          operands.targets,
          operands.targets.scalar == Scalar::int32,
          operands.weights.empty() ? ConstView() : operands.weights,
          operands.row_losses,
          gradient,
          1 / static_cast<T>(outputs.rows)};
      Loops::rows(stream, outputs, functor);
    });
  }
};

}  // namespace matchstick::detail
