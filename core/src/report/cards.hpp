#pragma once

// Each of these functions returns the HTML of some of the report's cards, or nothing if they don't
// apply to the run.

#include <algorithm>
#include <optional>
#include <string>

#include "core/src/config/named_scores.hpp"
#include "core/src/report/budget.hpp"
#include "core/src/report/markup.hpp"

namespace matchstick::detail {

std::string leaderboard_card(const ReportInput& run);
std::string members_card(const ReportInput& run);
/// Plots the loss by epoch, and the validation score or else the learning rate.
std::string curve_cards(const ReportInput& run);
/// Shows a confusion matrix, each label's hits, or predicted against actual values.
std::string task_cards(const ReportInput& run);
/// Draws the ROC, precision-recall and calibration curves.
std::string probability_cards(const ReportInput& run, const ShownRows& shown);
/// Shows the columns' importances, and the effects of the strongest.
std::string column_cards(const ReportInput& run);

inline constexpr Index max_table_rows = 10;
inline constexpr Index max_listed = 16;

/// Says that only the first of some things are shown, if that is so.
std::string truncation_note(Index shown, Index all, std::string_view things);

struct Metric : NamedScore {
  bool is_share() const { return score == &Scores::accuracy; }
  std::string text(const Scores* scores) const {
    const std::optional<double> value = scores != nullptr ? scores->*score : std::nullopt;
    if (is_share()) return html::percent(value);
    const bool has_unit = score == &Scores::rmse || score == &Scores::mae;
    return has_unit ? html::number(value) : html::number(value, 0.1);
  }
};

/// Returns the metrics of the run's task. The main one comes first.
inline std::vector<Metric> metrics_of(const ReportInput& run) {
  std::vector<Metric> metrics;
  for (const NamedScore& named : named_scores) {
    if (named.is_for_regression == (run.preprocessor.task == Task::regression))
      metrics.push_back({named});
  }
  return metrics;
}

/// Returns the score that chose the epochs, or else the task's main one.
inline Metric leading_metric(const ReportInput& run) {
  const NamedScore* chosen = find_score(run.summary.metric);
  return chosen != nullptr ? Metric{*chosen} : metrics_of(run)[0];
}

}  // namespace matchstick::detail
