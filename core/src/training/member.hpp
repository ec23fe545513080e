#pragma once

#include "core/src/training/plan.hpp"

namespace matchstick::detail {

/// One network that an experiment trains: the only one, or one of an ensemble or a sweep.
struct Member {
  const Plan* plan = nullptr;
  Index number = 0;                  ///< Its index among all the members of the experiment.
  std::optional<Index> candidate;    ///< The index of its candidate, in a sweep.
  std::optional<Index> in_ensemble;  ///< Its index within its ensemble.
  const Fold* fold = nullptr;        ///< Null unless the ensemble is cross-validated.

  const Spec& training() const { return plan->settings.training; }
  std::uint64_t seed() const {
    return static_cast<std::uint64_t>(training().integer("seed")) + in_ensemble.value_or(0);
  }
  /// The number of training rows.
  Index rows() const { return fold != nullptr ? std::ssize(fold->train) : plan->training_rows(); }
  /// The length of its learning rate schedule.
  Index steps() const { return fold != nullptr ? plan->steps_for(rows()) : plan->steps; }
  /// The validation rows, or null if there are none.
  const Dataset* validation() const {
    if (fold != nullptr) return &fold->validation;
    return plan->sets->validation ? &*plan->sets->validation : nullptr;
  }
};

/// How far a member's training has come.
struct MemberProgress {
  Index epochs = 0;  ///< The number of finished epochs.
  Index rows = 0;    ///< The number of rows that the current epoch has trained on.
  Index steps = 0;
  double loss_sum = 0;  ///< The sum of those rows' losses.
  Index best_epoch = 0;
  std::optional<Scores> best_scores;  ///< The best epoch's validation scores.
  std::vector<EpochReport> history;   ///< It is kept for a run folder, or on request.
  std::string failure;                ///< The message that says how it diverged, if it did.

  bool has_diverged() const { return !failure.empty(); }
  /// The epochs after which it will have finished, unless one of them is its best so far.
  Index epochs_left(const Spec& training) const {
    const Index limit = training.integer("epochs");
    if (!training.has("patience")) return limit - epochs;
    const Index patience_left = training.integer("patience") - (epochs - best_epoch);
    return std::min(limit - epochs, std::max<Index>(patience_left, rows > 0 ? 1 : 0));
  }
  /// Whether it has diverged, trained all its epochs or run out of patience.
  bool is_finished(const Spec& training) const {
    return has_diverged() || epochs_left(training) <= 0;
  }
};

/// All that a member needs to resume exactly. Its shuffles and dropout masks follow from its seed
/// and its step.
struct MemberState {
  MemberProgress progress;
  NamedTensors best;  ///< The best epoch's weights. It is empty until the first epoch ends.
  NamedTensors current;
  NamedTensors first_moments;
  NamedTensors second_moments;  ///< It is empty for SGD.
  NamedTensors average;         ///< It is empty unless `training.average` is set.
  float gradient_peak = 0;      ///< The state of the loss scale, which only fp16 steps change.
};

/// The states of the members that have started, by their numbers.
using MemberStates = std::map<Index, MemberState>;

/// Returns a member's progress, which is all zeros if it has not started.
inline const MemberProgress& progress_of(const Member& member, const MemberStates& states) {
  static const MemberProgress start;
  const auto state = states.find(member.number);
  return state != states.end() ? state->second.progress : start;
}

inline bool is_finished(const Member& member, const MemberStates& states) {
  return progress_of(member, states).is_finished(member.training());
}

}  // namespace matchstick::detail
