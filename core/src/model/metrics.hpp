#pragma once

#include <matchstick/core/summary.hpp>
#include <matchstick/layers/spec.hpp>

#include "core/src/model/predictions.hpp"

namespace matchstick::detail {

enum class ScoreDetail : std::uint8_t {
  quick,    ///< only the accuracy or a regression's scores, which are cheap enough for each epoch
  numbers,  ///< every score, but no confusion matrix or baseline
  full,
};

/// All scores but the loss, by scikit-learn's definitions. F1, AUC and average precision are those
/// of the second of two classes, and otherwise the plain mean over classes or labels. A multilabel
/// row is accurate only if all its labels are right.
Scores scores_of(const Predictions& predictions, std::span<const double> truth, ScoreDetail detail);

/// Returns the threshold that gives the highest F1, for two classes or for labels. It is half way
/// between two of the probabilities, or 0.5 if no threshold finds a positive row. Rows with
/// `weights` of 0 are left out, and the others count alike.
double best_f1_threshold(const Predictions& predictions, std::span<const double> truth,
                         std::span<const double> weights = {});

/// Returns a number that is lower for better scores, by a metric such as "auc". That is the loss
/// for the metric "loss", and where the rows don't define the score.
double metric_cost(const Scores& scores, std::string_view metric);
/// The same, by the `metric` of a config's `training` block, or else by the loss.
double metric_cost(const Scores& scores, const Spec& training);
/// Returns the least detail with which an epoch's scores have that block's metric.
ScoreDetail epoch_detail(const Spec& training);

}  // namespace matchstick::detail
