#pragma once

#include <algorithm>
#include <array>
#include <matchstick/core/summary.hpp>
#include <string_view>

namespace matchstick::detail {

/// One of the scores that may be absent.
struct NamedScore {
  const char* name;   ///< Its name in JSON and in `training.metric`.
  const char* title;  ///< Its name in the report.
  std::optional<double> Scores::* score;
  bool is_for_regression;
  bool higher_is_better;
};

inline constexpr std::array named_scores{
    NamedScore{"accuracy", "accuracy", &Scores::accuracy, false, true},
    NamedScore{"f1", "F1", &Scores::f1, false, true},
    NamedScore{"auc", "AUC", &Scores::auc, false, true},
    NamedScore{"average_precision", "average precision", &Scores::average_precision, false, true},
    NamedScore{"log_loss", "log loss", &Scores::log_loss, false, false},
    NamedScore{"brier", "Brier score", &Scores::brier, false, false},
    NamedScore{"rmse", "RMSE", &Scores::rmse, true, false},
    NamedScore{"mae", "MAE", &Scores::mae, true, false},
    NamedScore{"r2", "R²", &Scores::r2, true, true}};

/// Returns null for any other name, such as "loss".
inline const NamedScore* find_score(std::string_view name) {
  const auto* found = std::ranges::find(named_scores, name, &NamedScore::name);
  return found != named_scores.end() ? found : nullptr;
}

}  // namespace matchstick::detail
