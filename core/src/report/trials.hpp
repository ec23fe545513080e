#pragma once

// The predictions that a report makes for itself. Their work is bounded by counts and not by a
// clock, so that a run always gives the same page.

#include "core/src/report/report.hpp"

namespace matchstick::detail {

/// The model's predictions for the report's rows, or for as many as it can afford.
struct Sample {
  Predictions predictions;
  std::vector<double> truth;  ///< as in a `Dataset`
};

Sample predict_sample(const ReportInput& run);

/// How much worse the predictions get when a column's values are shuffled between the rows.
struct Importance {
  /// Neighbouring columns of the user's that are shuffled as one.
  struct Group {
    Index first = 0;
    Index count = 1;
    /// The fall in the mean probability of the right answer, or the rise in RMSE. Several targets
    /// count in the scale that they are trained in.
    double harm = 0;
  };
  std::vector<Group> groups;  ///< the most harmful first; none if they would cost too much
  Index rows = 0;
  Index shuffles = 1;
  Index members = 1;
};

Importance measure_importance(const ReportInput& run);

}  // namespace matchstick::detail
