#pragma once

#include "core/src/preprocess/preprocessor.hpp"
#include "kernels/internal/row_coding.hpp"

namespace matchstick::detail {

/// The decoding of a prediction's column. If two classes share one output, it is the second's.
Decoding decoding_of(const Preprocessor& preprocessor, Index outputs, Index column);

/// A network's outputs as users see them: a probability for each class or label, or the targets in
/// their own units.
class Predictions {
 public:
  /// `outputs` is float32 on the CPU. The preprocessor must outlive this object. A label, or
  /// the second of two classes that share an output, is chosen above `threshold`, unless the
  /// preprocessor has its own.
  Predictions(Buffer outputs, const Preprocessor& preprocessor, double threshold);
  /// Borrows contiguous outputs, which must outlive this object.
  Predictions(ConstView outputs, const Preprocessor& preprocessor, double threshold);

  Index rows() const { return rows_; }
  Index columns() const { return shared_output_ ? 2 : width_; }
  const Preprocessor& preprocessor() const { return *preprocessor_; }

  double operator()(Index row, Index column) const;
  /// Writes all of those values to float32 or float64 on the CPU. There must be at least one row.
  void write(View out) const;
  /// The value that scores compare with a target. Of several quantiles it is the most central.
  double estimate(Index row, Index target) const {
    return (*this)(row, target * preprocessor_->outputs_per_target() + central_quantile_);
  }
  /// The first row with an output that is not finite.
  std::optional<Index> first_overflow() const;
  /// The index of the class that a classifier chooses.
  Index chosen_class(Index row) const;
  /// Borrows these outputs, with another threshold.
  Predictions with_threshold(double threshold) const;
  /// Whether a multilabel output counts as 1.
  bool is_on(Index row, Index column) const { return output(row, column) > threshold_; }

 private:
  float output(Index row, Index column) const { return values_[row * width_ + column]; }

  Buffer owned_;
  const float* values_;
  Index rows_;
  Index width_;
  const Preprocessor* preprocessor_;
  bool shared_output_;  ///< whether two classes share one output
  double threshold_;
  bool cuts_two_outputs_;  ///< whether two classes with an output each go by the threshold too
  Index central_quantile_;
};

}  // namespace matchstick::detail
