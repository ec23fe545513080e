#pragma once

#include "kernels/src/formulas/row_loss.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// Adds each row's weighted loss to its sum, and writes the gradient that `LossOperands` describes.
template <class T, class Gradient, class Loss, bool MayScale>
struct LossFunctor {
  Loss row_loss;
  Matrix<const T> outputs;
  Matrix<const T> values;
  Matrix<const std::int32_t> classes;
  bool has_classes;
  Matrix<const float> weights;
  Matrix<double> row_losses;
  Matrix<Gradient> gradient;
  T inverse_rows;
  StepScaling scaling;

  /// The operands may be a part of a batch of so many rows.
  LossFunctor(const LossFormula& formula, const LossOperands& operands, Index batch_rows)
      : row_loss(formula, operands.outputs.columns),
        outputs(operands.outputs),
        values(operands.targets),
        classes(operands.targets),
        has_classes(operands.targets.scalar == Scalar::int32),
        weights(operands.weights.empty() ? ConstView() : operands.weights),
        row_losses(operands.row_losses),
        gradient(operands.gradient.empty() ? View() : operands.gradient),
        inverse_rows(1 / static_cast<T>(batch_rows)),
        scaling(operands.scaling) {}

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const ClassTargets<T, Index> one_hot(has_classes ? classes(row, 0) : 0, group.columns);
    const T weight = weights.data != nullptr ? weights(row, 0) : 1;
    const T scale = weight * (MayScale && scaling ? scaling.scale().factor() : inverse_rows);
    T steepest = 0;
    row_loss(
        group, [&](Index column) { return outputs(row, column); },
        [&](Index column) { return has_classes ? one_hot(column) : values(row, column); },
        [&](T loss, const auto& slope) {
          if (group.leads()) row_losses.set(row, 0, row_losses(row, 0) + weight * loss);
          if (gradient.data == nullptr) return;
          const auto write = [&](Index column) {
            const T value = slope(column);
            gradient.set(row, column, scale * value);
            return std::abs(value);
          };
          if constexpr (MayScale) {
            steepest = group.max(write);
          } else {
            group.each(write);
          }
        });
    if (!MayScale || !scaling || !group.leads()) return;
    if (row == 0) scaling.peaks->carry_over(*scaling.step);
    const auto peak = static_cast<float>(weight * steepest);
    if (peak > scaling.scale().decayed()) scaling.report(peak);
  }
};

template <class Loops, template <class> class Loss>
void run_loss(Stream& stream, const LossFormula& formula, const LossOperands& operands) {
  const ConstView& outputs = operands.outputs;
  const Scalar scalar = operands.gradient.empty() ? outputs.scalar : operands.gradient.scalar;
  with_scalar(Floats(), scalar, [&]<class Gradient>() {
    using T = Arithmetic<Gradient>;
    Loops::rows(stream, outputs,
                LossFunctor<T, Gradient, Loss<T>, std::is_same_v<T, float>>(formula, operands,
                                                                            outputs.rows));
  });
}

template <class T>
using BuiltInLoss = RowLoss<T>;

struct LossCall {
  const LossFormula& formula;
  const LossOperands& operands;

  template <class Loops>
  void run(Stream& stream) const {
    run_loss<Loops, BuiltInLoss>(stream, formula, operands);
  }
};

/// A loss that has been computed already. Its values take the place of the outputs, and its
/// derivatives that of the targets.
template <class T>
struct Given {
  MATCHSTICK_HD T value(T given_value, T /*given_derivative*/) const { return given_value; }
  MATCHSTICK_HD T derivative(T /*given_value*/, T given_derivative) const {
    return given_derivative;
  }
};

template <class T>
using GivenLoss = RowLoss<T, std::tuple<Given<T>>>;

struct GivenLossCall {
  LossOperands operands;

  template <class Loops>
  void run(Stream& stream) const {
    run_loss<Loops, GivenLoss>(stream, {}, operands);
  }
};

template <class T>
struct OneHotFunctor {
  Matrix<T> out;
  Matrix<const std::int32_t> classes;
  Index columns;

  MATCHSTICK_HD T load(Index row, Index column) const {
    return ClassTargets<T, Index>(classes(row, 0), columns)(column);
  }
  MATCHSTICK_HD void store(Index row, Index column, T value) const { out.set(row, column, value); }
};

struct OneHotCall {
  View out;
  ConstView classes;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Reals(), out.scalar, [&]<class T>() {
      Loops::template each<1>(stream, out.rows, out.columns,
                              OneHotFunctor<T>{out, classes, out.columns});
    });
  }
};

}  // namespace matchstick::detail
