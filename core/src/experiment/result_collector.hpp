#pragma once

#include <mutex>

#include "core/src/experiment/checkpoint_writer.hpp"

namespace matchstick::detail {

/// Gathers the newest state of every member, from any thread, and has checkpoints written when they
/// are due. It also measures the training time and the share of the work that is done.
class ResultCollector final : public ResultSink {
 public:
  /// Starts from the checkpoint that the writer loads. Both arguments must outlive the collector.
  ResultCollector(const Experiment& experiment, CheckpointWriter& writer);

  void before_training() override;
  void after_chunk() override;
  void add_epochs(std::span<EpochReport> reports) override;
  void add_states(MemberStates states, bool urgent) override;

  /// These two save the states that no checkpoint has yet. The second does so only if an urgent
  /// checkpoint is due.
  void save();
  void save_if_due();

  /// It may be read only while no member is training.
  const Checkpoint& checkpoint() const { return checkpoint_; }

 private:
  bool has_unfinished_member() const;
  void count_seconds();
  void set_share_done(const Member& member, Index epochs);
  void account_for(const Member& member);
  void drop_beaten_candidate(Index candidate);
  void save_if_due_while_locked(bool urgent);

  const Experiment& experiment_;
  CheckpointWriter& writer_;
  std::mutex mutex_;
  Checkpoint checkpoint_;
  bool has_unsaved_states_ = false;
  std::optional<CandidateSummary> best_finished_;
  std::vector<double> shares_done_;  ///< The share of its epochs that each member has trained.
  double sum_of_shares_ = 0;
  std::optional<Clock::time_point> counted_until_;  ///< The end of `checkpoint_.seconds`.
};

}  // namespace matchstick::detail
