#pragma once

#include "core/src/experiment/run.hpp"
#include "core/src/experiment/run_folder.hpp"
#include "core/src/training/checkpoint.hpp"

namespace matchstick::detail {

/// What a run has to show so far: its plan, or its leading candidate's, with the best weights of
/// that plan's members.
class Outcome {
 public:
  /// Both must outlive it.
  Outcome(const Run& run, const Checkpoint& progress);

  Index winner() const { return leaderboard_.empty() ? 0 : leaderboard_[0].number; }
  /// It may have no members yet. Those that diverged are in it only if all did.
  const ModelData& model() const { return model_; }
  /// What to tell the user if all did, and otherwise nothing.
  std::string failure() const;

  /// The config and the history, and the model and the leaderboard if there are any.
  RunFolder::Files files() const;
  /// Scores the model. If there are `files`, it adds those that describe a finished run.
  Summary summarize(RunFolder::Files* files) const;

 private:
  const Position& position_of(const Member& member) const;
  std::string history() const;

  const Run& run_;
  const Checkpoint& progress_;
  std::vector<CandidateSummary> leaderboard_;
  const Plan& plan_ = run_.plans[winner()];
  std::vector<Member> in_model_;
  ModelData model_{plan_.architecture, plan_.preprocessor};
};

}  // namespace matchstick::detail
