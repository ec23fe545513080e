#pragma once

#include <matchstick/kernels/scalar.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace matchstick {

/// Regression scores for one target, in its own units.
struct TargetScores {
  std::string name;
  double rmse = 0;
  double mae = 0;
  std::optional<double> r2;
};

/// How a model does on some rows. A score is absent if the task or the rows don't define it.
struct Scores {
  Index rows = 0;
  double loss = 0;  ///< The loss that training uses, so it is on scaled targets if they are scaled.
  std::optional<double> accuracy;
  std::optional<double> f1;
  std::optional<double> auc;
  std::optional<double> rmse;
  std::optional<double> mae;
  std::optional<double> r2;
  std::optional<double> average_precision;
  std::optional<double> log_loss;  ///< Unlike `loss`, it is never weighted or smoothed.
  std::optional<double> brier;
  std::vector<TargetScores> per_target;  ///< It is filled for regression with several targets.
  /// For up to 100 classes: `confusion[i][j]` rows of `labels[i]` were predicted as `labels[j]`.
  std::vector<std::vector<Index>> confusion;
  std::vector<std::string> labels;
  /// The scores of a constant guess: the training rows' mean, or their shares of each class. It has
  /// no loss and no confusion matrix.
  std::shared_ptr<const Scores> baseline;
  /// Out-of-fold scores have this, which is each score's standard deviation between the folds.
  std::shared_ptr<const Scores> spread;
};

struct EpochReport {
  std::optional<Index> candidate;  ///< The candidate's number in a sweep, from 0.
  std::optional<Index> member;     ///< The member's number in an ensemble, from 0.
  Index epoch = 0;                 ///< The first epoch is 1.
  Index epochs = 0;
  Index steps = 0;           ///< The steps since training began.
  double loss = 0;           ///< The mean loss of the epoch's rows during training.
  double learning_rate = 0;  ///< The rate of the epoch's last step.
  double seconds = 0;        ///< The epoch's duration, with its validation.
  /// It has no confusion matrix or baseline. Of a classifier's scores it has only the accuracy,
  /// unless `training.metric` names another.
  std::optional<Scores> validation;
  bool best = false;    ///< Whether these weights are now the ones kept.
  double progress = 0;  ///< The share of the whole run that is done.
};

/// How one network of an ensemble did.
struct MemberSummary {
  Index seed = 0;
  Index epochs = 0;
  Index best_epoch = 0;
  std::optional<Scores> validation;
  std::string failure;  ///< How it diverged, if it did. The model then leaves it out.
};

/// One config of a sweep.
struct CandidateSummary {
  Index number = 0;  ///< Its place in the sweep's order, from 0.
  /// Each swept key, with its value as `Config::set` takes it.
  std::vector<std::pair<std::string, std::string>> values;
  std::optional<Scores> validation;  ///< The mean over those of its members that didn't diverge.
  Index best_epoch = 0;
  bool finished = false;  ///< It is false if `stop` ended the sweep before this candidate did.
  std::string failure;    ///< How it or one of its members diverged, if it did.
  std::string metric;     ///< The name of the score that ranks it, such as "rmse".
};

/// An ensemble's epochs, best epoch and steps are the highest of any member. A sweep's summary is
/// its winner's.
struct Summary {
  std::string device;
  std::string engine;
  std::string precision;
  Index epochs = 0;  ///< The number of epochs that were trained.
  Index best_epoch = 0;
  Index steps = 0;
  double train_seconds = 0;
  Scores train;
  std::optional<Scores> validation;
  std::optional<Scores> test;
  std::vector<MemberSummary> members;         ///< It is empty unless this is an ensemble.
  std::vector<CandidateSummary> leaderboard;  ///< A sweep's candidates, best first.
  std::string validation_caveat;      ///< What the validation scores don't show, if anything.
  std::string metric;                 ///< `training.metric`, if the config has one.
  std::optional<double> temperature;  ///< What calibration divided the logits by, if it did.
  std::optional<double> threshold;    ///< The threshold that `model.threshold` gave or chose.

  /// The text of `summary.json`.
  std::string json() const;
};

}  // namespace matchstick
