#pragma once

// The report makes some predictions of its own. Their work is bounded by counts and not by a
// clock, so that a run always gives the same page.

#include "core/src/report/report.hpp"

namespace matchstick::detail {

/// The model's predictions for the report's rows, or for a random sample if they are too many.
struct Sample {
  Predictions predictions;
  std::vector<double> truth;  ///< The targets, laid out as in a `Dataset`.
};

Sample predict_sample(const ReportInput& run);

/// Permutation importance: how much the error rises when a column is shuffled between the rows.
struct Importance {
  /// Neighbouring columns of the user's table that are shuffled together.
  struct Group {
    Index first = 0;
    Index count = 1;
    /// The fall in the mean probability of the right answer, or the rise in RMSE. Several targets
    /// count in the scale that they are trained in.
    double error_increase = 0;
  };
  /// The most important group comes first. There are none if measuring would cost too much.
  std::vector<Group> groups;
  Index rows = 0;
  Index shuffles = 1;
  Index members = 1;
};

Importance measure_importance(const ReportInput& run);

}  // namespace matchstick::detail
