#include "core/src/experiment/result_collector.hpp"

#include <algorithm>
#include <utility>

#include "core/src/experiment/leaderboard.hpp"

namespace matchstick::detail {

ResultCollector::ResultCollector(const Experiment& experiment, CheckpointWriter& writer)
    : experiment_(experiment),
      writer_(writer),
      checkpoint_(writer.load()),
      shares_done_(experiment.members.size()) {
  for (const auto& [number, state] : checkpoint_.members) account_for(experiment.members[number]);
  if (!has_unfinished_member()) return;
  checkpoint_.published = false;
  writer.start_live_history(checkpoint_);
}

void ResultCollector::before_training() {
  const std::scoped_lock lock(mutex_);
  if (!counted_until_) counted_until_ = Clock::now();
}

void ResultCollector::after_chunk() {
  const std::scoped_lock lock(mutex_);
  writer_.flush_live_history();
}

void ResultCollector::add_epochs(std::span<EpochReport> reports) {
  const std::scoped_lock lock(mutex_);
  count_seconds();
  writer_.queue_live_history(reports);
  for (EpochReport& report : reports) {
    set_share_done(experiment_.members_of(report.candidate.value_or(0))[report.member.value_or(0)],
                   report.epoch);
    report.progress =
        std::clamp(sum_of_shares_ / static_cast<double>(shares_done_.size()), 0.0, 1.0);
  }
}

void ResultCollector::add_states(MemberStates states, bool urgent) {
  const std::scoped_lock lock(mutex_);
  if (urgent) count_seconds();  // They may come from within an epoch, or from another process.
  for (auto& [number, state] : states) {
    checkpoint_.members[number] = std::move(state);
    account_for(experiment_.members[number]);
  }
  has_unsaved_states_ = true;
  save_if_due_while_locked(urgent);
}

void ResultCollector::save() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_unsaved_states_, false)) writer_.save(checkpoint_);
}

void ResultCollector::save_if_due() {
  const std::scoped_lock lock(mutex_);
  save_if_due_while_locked(/*urgent=*/true);
}

void ResultCollector::save_if_due_while_locked(bool urgent) {
  // A launcher kills every rank when one dies, so in a job of several, all results are urgent.
  const bool due = has_unsaved_states_ && writer_.is_due(urgent || experiment_.rank.count > 1);
  // When the last member has finished, the final files are about to be written anyway.
  if (!due || !has_unfinished_member()) return;
  has_unsaved_states_ = false;
  writer_.save(checkpoint_);
}

bool ResultCollector::has_unfinished_member() const {
  return std::ranges::any_of(experiment_.members, [&](const Member& member) {
    return !is_finished(member, checkpoint_.members);
  });
}

void ResultCollector::count_seconds() {
  const Clock::time_point now = Clock::now();
  checkpoint_.seconds += std::chrono::duration<double>(now - counted_until_.value_or(now)).count();
  counted_until_ = now;
}

void ResultCollector::set_share_done(const Member& member, Index epochs) {
  const double share =
      static_cast<double>(epochs) / static_cast<double>(member.training().integer("epochs"));
  sum_of_shares_ += share - std::exchange(shares_done_[member.number], share);
}

/// Updates the share that is done and the best candidate, after a member's state has changed.
void ResultCollector::account_for(const Member& member) {
  const bool finished = is_finished(member, checkpoint_.members);
  set_share_done(member, finished ? member.training().integer("epochs")
                                  : progress_of(member, checkpoint_.members).epochs);
  if (finished && member.candidate) drop_beaten_candidate(*member.candidate);
}

/// Compares a candidate that has finished with the best so far. Only the scores of the worse one
/// are kept, so that a sweep's memory and checkpoints don't grow with its candidates' weights.
void ResultCollector::drop_beaten_candidate(Index candidate) {
  if (best_finished_ && best_finished_->number == candidate) return;
  std::optional<CandidateSummary> beaten =
      summarize_candidate(experiment_, checkpoint_.members, candidate);
  if (!beaten->finished) return;
  if (!best_finished_ || ranks_above(*beaten, *best_finished_)) std::swap(beaten, best_finished_);
  if (!beaten) return;
  for (const Member& member : experiment_.members_of(beaten->number)) {
    MemberState& state = checkpoint_.members.at(member.number);
    state.progress.history = std::vector<EpochReport>();
    state = {state.progress};
  }
}

}  // namespace matchstick::detail
