#pragma once

// Each of these functions returns the HTML of some of the report's cards, or nothing if they don't
// apply to the run.

#include <array>
#include <optional>
#include <string>

#include "core/src/report/markup.hpp"
#include "core/src/report/report.hpp"

namespace matchstick::detail {

std::string leaderboard_card(const ReportInput& run);
std::string members_card(const ReportInput& run);
/// Plots the loss by epoch, and the validation score or else the learning rate.
std::string curve_cards(const ReportInput& run);
/// Shows a confusion matrix and ROC curve, each label's hits, or predicted against actual values.
std::string task_cards(const ReportInput& run);
std::string importance_card(const ReportInput& run);

inline constexpr Index max_table_rows = 10;

struct Metric {
  const char* title;
  std::optional<double> Scores::* score;

  bool is_share() const { return score == &Scores::accuracy; }
  std::string text(const Scores* scores) const {
    const std::optional<double> value = scores != nullptr ? scores->*score : std::nullopt;
    if (is_share()) return html::percent(value);
    const bool has_unit = score == &Scores::rmse || score == &Scores::mae;
    return has_unit ? html::number(value) : html::number(value, 0.1);
  }
};

/// Returns the metrics of the run's task. The main one comes first.
inline std::array<Metric, 3> metrics_of(const ReportInput& run) {
  if (run.preprocessor.task == Task::regression) {
    return {{{"RMSE", &Scores::rmse}, {"MAE", &Scores::mae}, {"R²", &Scores::r2}}};
  }
  return {{{"accuracy", &Scores::accuracy}, {"F1", &Scores::f1}, {"AUC", &Scores::auc}}};
}

}  // namespace matchstick::detail
