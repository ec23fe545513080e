#pragma once

#include <matchstick/core/summary.hpp>

#include "core/src/model/predictions.hpp"

namespace matchstick::detail {

enum class ScoreDetail : std::uint8_t {
  quick,  ///< only the accuracy or a regression's scores, which are cheap enough for each epoch
  full,
};

/// All scores but the loss, by scikit-learn's definitions. F1 and AUC are those of the second of
/// two classes, and otherwise the plain mean over classes or labels. A multilabel row is accurate
/// only if all its labels are right.
Scores scores_of(const Predictions& predictions, std::span<const double> truth, ScoreDetail detail);

}  // namespace matchstick::detail
