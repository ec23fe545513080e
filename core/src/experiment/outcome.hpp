#pragma once

#include "core/src/experiment/checkpoint.hpp"
#include "core/src/experiment/experiment.hpp"
#include "core/src/experiment/run_folder.hpp"
#include "core/src/model/sampling.hpp"

namespace matchstick::detail {

/// The result of an experiment so far: its only plan or its leading candidate's, with the best
/// weights of that plan's members.
class Outcome {
 public:
  /// Both arguments must outlive it.
  Outcome(const Experiment& experiment, const Checkpoint& checkpoint);

  const Checkpoint& checkpoint() const { return checkpoint_; }
  /// The index of the plan.
  Index winner() const { return leaderboard_.empty() ? 0 : leaderboard_[0].number; }
  const Plan& plan() const { return plan_; }
  /// The model may have no members yet. It has those that diverged only if all of them did.
  const ModelData& model() const { return model_; }
  /// The message for the user if every member diverged. Otherwise it is empty.
  std::string failure() const;
  /// The epochs of each of the plan's members in turn.
  std::vector<EpochReport> history() const;

  /// The config and the history, and the model and the leaderboard if there are any.
  RunFolder::Files files() const;

  // In these three, `networks` has the model's preprocessor and members.
  /// The rows that no part's networks trained on: the validation rows, or each member's fold.
  std::vector<SamplePart> held_out(const Networks& networks) const;
  /// Gives the model its calibration, threshold, intervals and average row, and never looks at the
  /// test rows. It brings `parameters`, which the networks read, up to date.
  void complete_model(const Networks& networks, Parameters& parameters);
  /// Scores the model on each data set.
  Summary summarize(const Networks& networks) const;

 private:
  const MemberProgress& progress(const Member& member) const {
    return progress_of(member, checkpoint_.members);
  }

  const Experiment& experiment_;
  const Checkpoint& checkpoint_;
  std::vector<CandidateSummary> leaderboard_;
  const Plan& plan_ = experiment_.plans[winner()];
  std::vector<Member> in_model_;
  ModelData model_{plan_.architecture, plan_.preprocessor};
  std::optional<double> temperature_;
};

}  // namespace matchstick::detail
