#pragma once

#include "kernels/src/formulas/losses.hpp"

namespace matchstick::detail {

/// Presents a class as a row of targets: one-hot, or 0 or 1 where there is one output. A class that
/// is out of range gives NaN.
template <class T, class Count>
struct ClassTargets {
  Count hot;
  T cold;

  MATCHSTICK_HD ClassTargets(Count label, Count columns)
      : hot(columns == 1 ? label - 1 : label),
        cold(label >= 0 && label < (columns == 1 ? 2 : columns) ? T(0) : T(NAN)) {}
  MATCHSTICK_HD T operator()(Count column) const { return column == hot ? T(1) : cold; }
};

template <class T, class Losses = loss::All<T>>
class RowLoss;

/// Computes any of the losses on one row, for every device and engine.
template <class T, class... Losses>
class RowLoss<T, std::tuple<Losses...>> : Losses... {
 public:
  RowLoss(const LossFormula& formula, Index columns)
      : Losses(make<Losses>(formula.settings, columns))...,
        chosen_(1U << formula.index),
        inverse_columns_(1 / static_cast<T>(columns)) {}

  /// Calls `finish(loss, derivative)`. `output`, `target` and `derivative` are functions of a
  /// column, and the last gives the loss's derivative by that column's output.
  template <class Group, class Output, class Target, class Finish>
  MATCHSTICK_HD void operator()(const Group& group, const Output& output, const Target& target,
                                const Finish& finish) const {
    with_chosen([&](const auto& chosen) { chosen(group, output, target, finish); });
  }

  /// Calls `work(chosen)`, where `chosen` is called as this object is, but has no branch on the
  /// loss. So the compiler can interleave the instructions of several rows.
  template <class Work>
  MATCHSTICK_HD void with_chosen(const Work& work) const {
    choose<0, Losses...>(work);
  }

 private:
  template <class Loss>
  static Loss make(const LossSettings& settings, Index columns) {
    if constexpr (std::is_empty_v<Loss>) {
      return {};
    } else {
      return {settings, columns};
    }
  }

  template <int Position, class Loss, class... Later, class Work>
  MATCHSTICK_HD void choose(const Work& work) const {
    if constexpr (sizeof...(Later) > 0) {
      if ((chosen_ & 1U << Position) == 0) return choose<Position + 1, Later...>(work);
    }
    work([&](const auto&... arguments) { compute<Loss>(*this, arguments...); });
  }

  template <class Loss, class Group, class Output, class Target, class Finish>
  MATCHSTICK_HD void compute(const Loss& loss, const Group& group, const Output& output,
                             const Target& target, const Finish& finish) const {
    if constexpr (requires { &Loss::derivative; }) {
      const T total = group.sum([&](auto i) { return loss.value(output(i), target(i)); });
      finish(inverse_columns_ * total,
             [&](auto i) { return inverse_columns_ * loss.derivative(output(i), target(i)); });
    } else {
      loss.row(group, output, target, finish);
    }
  }

  /// It has the bit of the loss. Comparing an index would compile to a jump table, which is slower
  /// for the first few.
  unsigned chosen_;
  T inverse_columns_;
};

}  // namespace matchstick::detail
