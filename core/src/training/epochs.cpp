#include "core/src/training/epochs.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <numeric>
#include <utility>

#include "core/src/training/feed.hpp"

namespace matchstick::detail {
namespace {

/// The training loop of one learner, in which `k` is a member's index. The engine goes on computing
/// a member that has finished, along with the others, but the loop no longer reads its results.
class EpochLoop {
 public:
  EpochLoop(Learner& learner, const MemberStates& start, Callbacks& callbacks, ResultSink& results)
      : learner_(learner), callbacks_(callbacks), results_(results) {
    std::iota(active_.begin(), active_.end(), 0);
    if (!validates_) previous_best_ = parameters_.zeros_like(Scalar::float32);
    // A GPU loads a kernel when it first runs. This call and the last one do that before timing.
    ops::copy(stream_, best_.view(), parameters_.flat());
    for (const Index k : active_) {
      const auto entry = start.find(members_[k].number);
      if (entry == start.end()) continue;
      const MemberState& state = entry->second;
      learner.restore(k, state);
      if (!state.best.empty()) parameters_.upload(stream_, state.best, row(best_, k));
      progress_[k] = state.progress;
    }
    first_epoch_ = std::max<Index>(progress_[0].epochs, 1);
    engine_.reload_parameters();
    engine_.prepare(feed_.rows());
    learner.check_state({});
  }

  void run() {
    results_.before_training();
    Clock::time_point last_saved = Clock::now();
    // An epoch that read a mapped file while it changed is worthless, and that shows only
    // afterwards. So the states from before each epoch are kept, for the checkpoint that follows
    // such an error.
    const bool keeps_every_epoch = has_output_ && reads_mapped_file();
    try {
      if (keeps_every_epoch) deliver_states(/*all=*/true, /*urgent=*/false);
      while (!active_.empty()) {
        train_epoch();
        const bool due =
            has_output_ && seconds_since(last_saved) >= training_.number("checkpoint_seconds");
        const bool stops = callbacks_.stop_requested;
        deliver_states(/*all=*/due || stops || keeps_every_epoch, /*urgent=*/due || stops);
        if (stops) return;
        if (due) last_saved = Clock::now();
      }
    } catch (const Halted&) {
      collect_losses();
      deliver_states(/*all=*/true, /*urgent=*/true);
      throw;
    }
  }

 private:
  static View row(Buffer& buffer, Index k) { return buffer.view().slice_rows(k, 1); }

  bool reads_mapped_file() const {
    return train_.inputs.is_mapped() ||
           (validates_ && members_[0].validation()->inputs.is_mapped());
  }

  Index current_epoch() const { return progress_[active_[0]].epochs + 1; }

  void train_epoch() {
    const Clock::time_point start = Clock::now();
    feed_.start_epoch(current_epoch());
    for (Index done = progress_[active_[0]].rows; done < feed_.rows();) {
      const Feed::Chunk chunk =
          feed_.chunk(done, std::min(engine_.rows_per_chunk(), feed_.rows() - done));
      engine_.train_chunk(chunk.data, chunk.order);
      done += chunk.order.rows;
      for (const Index k : active_) progress_[k].rows = done;
      results_.after_chunk();
      callbacks_.report_progress(static_cast<double>(done) / static_cast<double>(feed_.rows()));
    }
    collect_losses();

    std::vector<EpochReport> reports;
    for (const Index k : active_) {
      std::optional<EpochReport> report = finish_epoch(k);
      if (!report) continue;
      report->seconds = seconds_since(start);
      if (has_output_ || callbacks_.keeps_history) progress_[k].history.push_back(*report);
      reports.push_back(std::move(*report));
    }
    if (!validates_) keep_latest_weights();
    results_.add_epochs(reports);
    callbacks_.report_epochs(reports);
  }

  /// Without validation the latest epoch is the best. One copy serves all members, unless one of
  /// them has diverged.
  void keep_latest_weights() {
    if (std::ranges::none_of(active_, [&](Index k) { return progress_[k].has_diverged(); })) {
      std::swap(best_, previous_best_);
      return ops::copy(stream_, best_.view(), parameters_.flat());
    }
    for (const Index k : active_) {
      if (progress_[k].has_diverged()) continue;
      ops::copy(stream_, row(previous_best_, k), row(best_, k));
      ops::copy(stream_, row(best_, k), parameters_.flat(k));
    }
  }

  /// Waits for the steps so far, adds up their losses, and marks the members that have diverged.
  void collect_losses() {
    const std::vector<double> sums = engine_.take_loss_sums();
    train_.inputs.check_unchanged();
    const Index epoch = current_epoch();
    const std::vector<std::string> failures = learner_.check_state(epoch);
    for (const Index k : active_) {
      MemberProgress& progress = progress_[k];
      if (progress.has_diverged()) continue;
      progress.steps = learner_.optimizer().steps_taken();
      progress.failure = learner_.check_finite(k, progress.loss_sum + sums[k], "the loss", epoch);
      if (!progress.has_diverged()) progress.failure = failures[k];
      if (!progress.has_diverged()) progress.loss_sum += sums[k];
    }
  }

  Scores score(Index k, ConstView weights, const Dataset& rows) {
    return evaluator_.score(stream_, weights, rows, ScoreDetail::quick,
                            &members_[k].plan->architecture.loss);
  }

  /// Validates a member and keeps its weights if they are its best. Returns nothing if it diverged.
  std::optional<EpochReport> finish_epoch(Index k) {
    const Member& member = members_[k];
    MemberProgress& progress = progress_[k];
    if (progress.has_diverged()) return std::nullopt;
    // An interruption splits the sum of the losses, which changes its last bits. Rounding the mean
    // to float32 hides that in all but about one case in 10^8.
    EpochReport report{
        .candidate = member.candidate,
        .member = member.in_ensemble,
        .epoch = progress.epochs + 1,
        .epochs = epochs_,
        .steps = progress.steps,
        .loss = static_cast<float>(progress.loss_sum / static_cast<double>(progress.rows)),
        .learning_rate = learner_.optimizer().learning_rate(k, progress.steps - 1),
        .best = true};
    if (const Dataset* validation = member.validation()) {
      report.validation = score(k, parameters_.flat(k), *validation);
      const double loss = report.validation->loss;
      progress.failure = learner_.check_finite(k, loss, "the validation loss", report.epoch);
      if (progress.has_diverged()) return std::nullopt;
      report.best = !progress.best_scores || loss < progress.best_scores->loss;
      if (report.best) {
        progress.best_scores = report.validation;
        progress.best_scores->per_target.clear();
        ops::copy(stream_, row(best_, k), parameters_.flat(k));
      }
    }
    if (report.best) progress.best_epoch = report.epoch;
    progress.epochs = report.epoch;
    progress.rows = 0;
    progress.loss_sum = 0;
    return report;
  }

  /// Without validation, no loss has shown whether an epoch's last update spoilt the weights. This
  /// scores them on some training rows, and goes back one epoch if their loss is not finite.
  void verify_best_weights(Index k) {
    constexpr Index rows_to_check = 1024;
    MemberProgress& progress = progress_[k];
    const Index epoch = progress.best_epoch;
    const auto loss_of = [&](Buffer& weights) {
      return score(k, row(weights, k), train_.head(rows_to_check)).loss;
    };
    const std::string failure =
        epoch > 0 ? learner_.check_finite(k, loss_of(best_), "the loss", epoch) : "";
    if (failure.empty()) return;
    if (!progress.has_diverged()) progress.failure = failure;
    const bool has_earlier = epoch > first_epoch_ && std::isfinite(loss_of(previous_best_));
    progress.best_epoch = has_earlier ? epoch - 1 : 0;
    ops::copy(stream_, row(best_, k), row(previous_best_, k));
  }

  /// Gives `results_` the states of the members that have finished, or of `all` active members.
  void deliver_states(bool all, bool urgent) {
    const auto is_finished = [&](Index k) { return progress_[k].is_finished(training_); };
    MemberStates states;
    for (const Index k : active_) {
      if (!all && !is_finished(k)) continue;
      if (!validates_) verify_best_weights(k);
      MemberState& state = states[members_[k].number] = {progress_[k]};
      if (progress_[k].best_epoch > 0) state.best = parameters_.download(stream_, row(best_, k));
      if (has_output_ && !progress_[k].has_diverged()) learner_.save(k, state);
    }
    std::erase_if(active_, is_finished);
    if (!states.empty()) results_.add_states(std::move(states), urgent);
  }

  Learner& learner_;
  Callbacks& callbacks_;
  ResultSink& results_;
  std::span<const Member> members_ = learner_.members();
  const Spec& training_ = members_[0].training();
  Index epochs_ = training_.integer("epochs");
  const Dataset& train_ = *members_[0].plan->sets->train;
  bool validates_ = members_[0].validation() != nullptr;
  bool has_output_ = !members_[0].plan->settings.output.empty();
  Stream& stream_ = learner_.stream();
  Parameters& parameters_ = learner_.parameters();
  Engine& engine_ = learner_.engine();
  Feed feed_{stream_, rows_of(train_), members_, engine_.rows_per_chunk()};
  Evaluator evaluator_{parameters_, members_[0].plan->preprocessor};
  Buffer best_ = parameters_.zeros_like(Scalar::float32);
  Buffer previous_best_;   ///< It is allocated only without validation.
  Index first_epoch_ = 1;  ///< The earliest epoch whose weights this loop has held.
  std::vector<MemberProgress> progress_ = std::vector<MemberProgress>(members_.size());
  std::vector<Index> active_ = std::vector<Index>(members_.size());  ///< The unfinished members.
};

}  // namespace

void train_epochs(Learner& learner, const MemberStates& start, Callbacks& callbacks,
                  ResultSink& results) {
  EpochLoop(learner, start, callbacks, results).run();
}

}  // namespace matchstick::detail
