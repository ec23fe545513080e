#pragma once

#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// A network's outputs as users see them: a probability for each class or label, or the targets in
/// their own units.
class Predictions {
 public:
  /// `outputs` is float32 on the CPU. The preprocessor must outlive this. A lone
  /// output or a label is on above `threshold`.
  Predictions(Buffer outputs, const Preprocessor& preprocessor, double threshold);
  /// The same, for contiguous outputs that outlive this.
  Predictions(ConstView outputs, const Preprocessor& preprocessor, double threshold);

  Index rows() const { return rows_; }
  Index columns() const { return shared_output_ ? 2 : width_; }
  const Preprocessor& preprocessor() const { return *preprocessor_; }

  double operator()(Index row, Index column) const;
  /// The first row with an output that is not finite.
  std::optional<Index> first_overflow() const;
  /// A classifier's choice.
  Index chosen_class(Index row) const;
  /// Whether a multilabel output counts as 1.
  bool is_on(Index row, Index column) const { return output(row, column) > threshold_; }

 private:
  float output(Index row, Index column) const { return values_[row * width_ + column]; }

  Buffer owned_;
  const float* values_;
  Index rows_;
  Index width_;
  const Preprocessor* preprocessor_;
  bool shared_output_;  ///< two classes, with one output for the second
  double threshold_;
};

}  // namespace matchstick::detail
