#pragma once

// The report makes some predictions of its own. Their work is bounded by counts and not by a
// clock, so that a run always gives the same page.

#include "core/src/report/report.hpp"

namespace matchstick::detail {

/// Predictions for the test rows, or else the held-out rows, or else the training rows. They are a
/// random sample if those are too many.
struct ShownRows : Sample {
  std::string_view role;  ///< "test", "validation", "out-of-fold" or "training"
  Index all = 0;

  /// Describes `count` of the rows, as in "the 52 test rows".
  std::string text(Index count) const;
  std::string text() const { return text(predictions.rows()); }
};

ShownRows predict_shown_rows(const ReportInput& run);

/// The shares of the columns in some of the model's predictions.
struct ShownShares {
  Explanation explanation;  ///< It has no rows if it would cost too much.
  Buffer inputs;            ///< The rows' encoded inputs, on the CPU.
  Index group_size = 1;     ///< So many neighbouring columns have one share between them.
  std::string rows_text;    ///< Says which rows and members the shares come from.
};

ShownShares explain_shown_rows(const ReportInput& run);

/// Describes some rows, as in "a sample of 10 of the 52 test rows".
std::string rows_text(Index rows, Index all, std::string_view role);

}  // namespace matchstick::detail
