#pragma once

// A *member* is one network that a run trains: the only one, or one of an ensemble or a sweep.

#include "core/src/training/plan.hpp"

namespace matchstick::detail {

struct Member {
  const Plan* plan = nullptr;
  Index number = 0;  ///< among all of the run's
  std::optional<Index> candidate;
  std::optional<Index> in_ensemble;
  const Fold* fold = nullptr;

  const Spec& training() const { return plan->settings.training; }
  std::uint64_t seed() const {
    return static_cast<std::uint64_t>(training().integer("seed")) + in_ensemble.value_or(0);
  }
  /// That it trains on.
  Index rows() const { return fold != nullptr ? std::ssize(fold->train) : plan->training_rows(); }
  /// Null if there is none.
  const Dataset* validation() const {
    if (fold != nullptr) return &fold->validation;
    return plan->sets->validation ? &*plan->sets->validation : nullptr;
  }
};

/// How far a member has come.
struct Position {
  Index epochs = 0;  ///< that are finished
  Index rows = 0;    ///< of the next one that have been trained on
  Index steps = 0;
  double loss_sum = 0;  ///< of those rows
  Index best_epoch = 0;
  std::optional<Scores> best_scores;  ///< on the validation rows
  std::string history;                ///< its lines of `history.jsonl`
  std::string failure;                ///< how it diverged, if it did

  bool has_more(const Spec& training) const {
    const Index most = training.integer("epochs");
    const Index patience = training.has("patience") ? training.integer("patience") : most;
    return failure.empty() && epochs < most && (rows > 0 || epochs - best_epoch < patience);
  }
};

/// All that a member needs to go on exactly. Its shuffles and dropout masks follow from its seed
/// and its step.
struct MemberState {
  Position at;
  NamedTensors best;  ///< the best epoch's; empty before the first has ended
  NamedTensors current;
  NamedTensors first_moments;
  NamedTensors second_moments;  ///< empty for SGD
};

/// By the members' numbers. One that has not started is absent.
using MemberStates = std::map<Index, MemberState>;

}  // namespace matchstick::detail
