#pragma once

// Sums of the targets over a column's values, from which the column's steps, effects and weight are
// fitted.

#include "core/src/preprocess/input.hpp"

namespace matchstick::detail {

/// The targets of the training rows as a few numbers each, which have a mean of 0 and, on average,
/// a variance of 1. Classes are one-hot, and regression targets are eased so that no row dominates.
class TargetSignal {
 public:
  /// `truth` has a class for each row if there are `classes`, and otherwise a row of targets.
  TargetSignal(std::span<const double> truth, Index rows, Index classes);

  Index rows() const { return rows_; }
  /// The numbers for each row. There are none if the targets are constant, or too many to sum.
  Index width() const { return width_; }
  std::span<const float> row(Index i) const {
    return std::span(values_).subspan(i * width_, width_);
  }
  /// The chi-squared statistic that chance hardly ever reaches in a table with so many columns.
  double significance_threshold(Index columns) const;

 private:
  Index rows_;
  Index width_;
  std::vector<float> values_;
};

/// The sums of the signal over some rows.
struct SignalSums {
  double rows = 0;
  double squares = 0;
  std::vector<double> totals;

  explicit SignalSums(Index width) : totals(width) {}

  void add(std::span<const float> signal);
  void add(const SignalSums& other, double times = 1);
  /// The part of `squares` that the rows' mean explains.
  double explained() const;
};

/// Each row's place among a column's values, or -1 if it has none, and the sums for each place.
struct GroupedRows {
  std::vector<std::int32_t> places;
  std::vector<SignalSums> sums;

  GroupedRows(std::vector<std::int32_t> row_places, Index count, const TargetSignal& signal);
};

}  // namespace matchstick::detail
