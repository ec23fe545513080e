#pragma once

#include "kernels/src/operations/custom_error.hpp"
#include "kernels/src/operations/loss.hpp"
#include "kernels/src/operations/softmax_calls.hpp"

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

/// One row of a loss's operands.
template <class T, class Gradient>
struct LossRows {
  Matrix<const T> outputs;
  Matrix<const T> values;
  Matrix<const std::int32_t> classes;
  bool has_classes;
  Matrix<double> row_losses;
  Matrix<Gradient> gradient;
  T inverse_rows;

  /// Gives the function from a column to its target.
  MATCHSTICK_HD auto targets_of(Index row, Index columns) const {
    const Index label = has_classes ? classes(row, 0) : 0;
    const bool known = label >= 0 && label < (columns == 1 ? 2 : columns);
    const Index hot = columns == 1 ? label - 1 : label;
    const T cold = known ? T(0) : T(NAN);
    return [=, this](Index column) {
      return has_classes ? (column == hot ? T(1) : cold) : values(row, column);
    };
  }

  template <class Team, class Derivative>
  MATCHSTICK_HD void finish(const Team& team, Index row, T loss, const Derivative& slope) const {
    if (team.leads()) row_losses.set(row, 0, row_losses(row, 0) + loss);
    if (gradient.data == nullptr) return;
    team.each([&](Index column) { gradient.set(row, column, inverse_rows * slope(column)); });
  }
};

template <class T, class Gradient, class Formula>
struct MeanLossJob {
  LossRows<T, Gradient> rows;
  Formula formula;
  T inverse_columns;

  template <class Team>
  MATCHSTICK_HD void operator()(const Team& team, Index row) const {
    const auto target = rows.targets_of(row, team.columns);
    const T total =
        team.sum([&](Index i) { return formula.value(rows.outputs(row, i), target(i)); });
    rows.finish(team, row, inverse_columns * total, [&](Index i) {
      return inverse_columns * formula.derivative(rows.outputs(row, i), target(i));
    });
  }
};

/// Targets that aren't classes must add up to 1 in each row.
template <class T, class Gradient>
struct CrossEntropyJob {
  LossRows<T, Gradient> rows;

  template <class Team>
  MATCHSTICK_HD void operator()(const Team& team, Index row) const {
    const auto target = rows.targets_of(row, team.columns);
    const auto logit = [&](Index column) { return rows.outputs(row, column); };
    const auto softmax = row_softmax(team, logit);
    const T below_top = team.sum([&](Index i) { return target(i) * (softmax.top - logit(i)); });
    rows.finish(team, row, std::log(softmax.total) + below_top,
                [&](Index i) { return softmax.probability(i) - target(i); });
  }
};

struct LossCall {
  const LossFormula& formula;
  const LossOperands& operands;

  template <class Loops>
  void run(Stream& stream) const {
    const Scalar scalar =
        operands.gradient.empty() ? operands.outputs.scalar : operands.gradient.scalar;
    with_scalar(Floats(), scalar,
                [&]<class Gradient>() { run_in<Loops, Arithmetic<Gradient>, Gradient>(stream); });
  }

  template <class Loops, class T, class Gradient>
  void run_in(Stream& stream) const {
    const ConstView& outputs = operands.outputs;
    const LossRows<T, Gradient> rows{outputs,
                                     operands.targets,
                                     operands.targets,
                                     operands.targets.scalar == Scalar::int32,
                                     operands.row_losses,
                                     operands.gradient.empty() ? View() : operands.gradient,
                                     1 / static_cast<T>(outputs.rows)};
    const auto mean_of = [&]<class Formula>(const Formula& each) {
      Loops::rows(
          stream, outputs,
          MeanLossJob<T, Gradient, Formula>{rows, each, 1 / static_cast<T>(outputs.columns)});
    };
    using Kind = LossFormula::Kind;
    switch (formula.kind) {
      case Kind::cross_entropy:
        return Loops::rows(stream, outputs, CrossEntropyJob<T, Gradient>{rows});
      case Kind::binary_cross_entropy:
        return mean_of(BinaryCrossEntropy<T>());
      case Kind::mse:
        return mean_of(SquaredError<T>());
      case Kind::mae:
        return mean_of(AbsoluteError<T>());
      case Kind::huber:
        return mean_of(HuberError<T>{static_cast<T>(formula.delta)});
      case Kind::custom_error:
        return mean_of(CustomErrorFormula<T>(formula.custom));
    }
  }
};

}  // namespace matchstick::detail
