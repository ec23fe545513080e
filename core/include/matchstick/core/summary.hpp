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
  double loss = 0;  ///< the training loss, so on scaled targets where they are scaled
  std::optional<double> accuracy;
  std::optional<double> f1;
  std::optional<double> auc;
  std::optional<double> rmse;
  std::optional<double> mae;
  std::optional<double> r2;
  std::vector<TargetScores> per_target;  ///< for regression with several targets
  /// For up to 100 classes: `confusion[i][j]` rows of `labels[i]` were predicted as `labels[j]`.
  std::vector<std::vector<Index>> confusion;
  std::vector<std::string> labels;
  /// What a constant guess scores: the training rows' mean, or their shares of each class. It has
  /// no loss and no confusion matrix.
  std::shared_ptr<const Scores> baseline;
  /// For scores that are taken out of fold: the standard deviation of each between the folds.
  std::shared_ptr<const Scores> spread;
};

struct EpochReport {
  std::optional<Index> candidate;  ///< in a sweep, from 0
  std::optional<Index> member;     ///< in an ensemble, from 0
  Index epoch = 0;                 ///< from 1
  Index epochs = 0;
  Index steps = 0;                   ///< since the start
  double loss = 0;                   ///< the mean over the epoch's rows, as they were trained on
  double learning_rate = 0;          ///< of its last step
  double seconds = 0;                ///< this epoch's, with its validation
  std::optional<Scores> validation;  ///< without F1, AUC, confusion and baseline
  bool best = false;                 ///< whether these weights are now the ones kept
  double progress = 0;               ///< the share of the whole run that is done
};

/// How one network of an ensemble did.
struct MemberSummary {
  Index seed = 0;
  Index epochs = 0;
  Index best_epoch = 0;
  std::optional<Scores> validation;
  std::string failure;  ///< how it diverged, if it did; it is then not in the model
};

/// One config of a sweep.
struct CandidateSummary {
  Index number = 0;  ///< from 0, in the sweep's order
  /// Each swept key, with its value as `Config::set` takes it.
  std::vector<std::pair<std::string, std::string>> values;
  std::optional<Scores> validation;  ///< the mean of its members, without any that diverged
  Index best_epoch = 0;
  bool finished = false;  ///< it is not if `stop` ended the sweep first
  std::string failure;    ///< how it or one of its members diverged, if it did
};

/// An ensemble's epochs, best epoch and steps are the highest of any member. A sweep's summary is
/// its winner's.
struct Summary {
  std::string device;
  std::string engine;
  std::string precision;
  Index epochs = 0;  ///< that were run
  Index best_epoch = 0;
  Index steps = 0;
  double train_seconds = 0;
  Scores train;
  std::optional<Scores> validation;
  std::optional<Scores> test;
  std::vector<MemberSummary> members;         ///< of an ensemble
  std::vector<CandidateSummary> leaderboard;  ///< of a sweep, best first

  /// The text of `summary.json`.
  std::string json() const;
};

}  // namespace matchstick
