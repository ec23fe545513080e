#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "core/src/experiment/outcome.hpp"

namespace matchstick::detail {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// How a program follows a run, and ends it early.
struct Observers {
  std::vector<std::function<void(const EpochReport&)>> after_epoch;
  std::vector<std::function<void(double)>> within_epoch;
  std::atomic<bool> stop_asked = false;
};

/// The run must end at once. It comes between runs of steps, so the state is whole and can be
/// saved.
struct Halted {};

/// Where the groups of a run hand in their members, from any thread. It tells the observers, and
/// keeps the run folder, or on any rank but the first passes the members on.
class Ledger {
 public:
  /// Opens the folder, and reads the checkpoint to resume. The run and the observers must outlive
  /// it.
  Ledger(const Run& run, const Observers& observers, ExistingRun existing);

  /// Nothing if the member has not started.
  std::optional<MemberState> state_of(const Member& member);
  bool keeps_files() const { return !run_.output().empty(); }
  bool stop_asked() const { return observers_.stop_asked; }

  /// Only the first call counts.
  void start_clock();
  /// These two throw `Halted` once an observer has thrown, or `halt` has been called.
  void tell_progress(double share);
  void tell_epochs(std::span<EpochReport> reports, const std::string& history);
  /// Writes a checkpoint if one is due. It is due sooner for what is `urgent`.
  void hand_in(MemberStates states, bool urgent);
  /// Takes in what the other ranks send, until they have all finished.
  void listen_to_ranks();
  void halt(const std::exception_ptr& cause);

  /// The rest are for when no group is running.
  const Checkpoint& progress() const { return progress_; }
  /// If the run was halted, it saves what has been handed in, and throws the cause.
  void throw_if_halted();
  /// Scores the outcome and writes its files, unless the folder already has them.
  Summary publish(const Outcome& outcome);

 private:
  void resume();
  void check_no_other_run() const;
  void count_seconds();
  void count_done(const Member& member, double share);
  void take_stock(const Member& member);
  bool has_more(const Member& member) const;
  template <class Observer, class News>
  void tell(const std::vector<Observer>& observers, const News& news);
  void save_if_due(bool urgent);
  void save();

  const Run& run_;
  const Observers& observers_;
  std::mutex mutex_;
  std::optional<RunFolder> folder_;
  Checkpoint progress_;
  std::optional<CandidateSummary> best_finished_;
  std::vector<double> done_;  ///< each member's share of its epochs
  double all_done_ = 0;
  std::exception_ptr cause_;
  bool has_checkpoint_ = false;               ///< whether the folder's is this run's
  bool has_news_ = false;                     ///< since that
  std::optional<Clock::time_point> counted_;  ///< up to when `progress_` has the seconds
  Clock::time_point saved_ = Clock::now();
  double seconds_to_save_ = 0;
};

}  // namespace matchstick::detail
