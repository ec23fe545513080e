#include "core/src/training/epochs.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/detail/rounding.hpp>
#include <numeric>
#include <utility>

#include "core/src/support/mapped_file.hpp"
#include "core/src/training/best_weights.hpp"
#include "core/src/training/epoch_weights.hpp"
#include "core/src/training/feed.hpp"
#include "core/src/training/stacked_validation.hpp"

namespace matchstick::detail {
namespace {

/// Returns how many epochs may be enqueued before the host looks at the first of them.
Index most_epochs_in_round(Learner& learner) {
  constexpr Index steps_in_round = 4096;
  constexpr Index max_epochs = 128;
  constexpr Index max_kept_weights = Index{1} << 25;
  // Progress reports and interruptions wait for a round's end, so a round's work is limited too. It
  // is counted as the number of rows times the number of weights.
  constexpr Index max_products = Index{1} << 40;
  const Member& first = learner.members()[0];
  const Dataset& train = *first.plan->sets->train;
  if (!train.inputs.view().device.is_cuda()) return 1;
  const Index steps_per_epoch = divide_up(first.rows(), learner.engine().batch_size());
  const Index weights = learner.parameters().flat().size();
  Index epochs =
      std::min({max_epochs, first.training().integer("epochs"), steps_in_round / steps_per_epoch,
                max_kept_weights / weights, max_products / weights / first.rows()});
  if (first.validation() != nullptr)
    epochs = std::min(epochs, StackedValidation::most_epochs(learner));
  return std::max<Index>(epochs, 1);
}

/// The training loop of one learner, in which `k` is a member's index. The engine goes on computing
/// a member that has finished, along with the others, but the loop no longer reads its results.
///
/// If epochs are short, a GPU trains a round of them ahead, and the host then goes through their
/// results as if each had just ended. Whatever needs the learner to be at that very epoch calls
/// `go_back`, which repeats the round up to there. Training repeats exactly, so no result changes.
class EpochLoop : Reporter {
 public:
  EpochLoop(Learner& learner, const MemberStates& start, Callbacks& callbacks, ResultSink& results)
      : learner_(learner), callbacks_(callbacks), results_(results) {
    std::iota(active_.begin(), active_.end(), 0);
    if (is_on_gpu_ && StackedValidation::most_epochs(learner) > 0) {
      stacked_.emplace(learner, max_round_);
    }
    for (const Index k : active_) {
      const auto entry = start.find(members_[k].number);
      if (entry == start.end()) continue;
      const MemberState& state = entry->second;
      learner.restore(k, state);
      if (!state.best.empty()) parameters_.upload(stream_, state.best, best_.of(k));
      if (weights_.averages()) parameters_.upload(stream_, state.average, latest_weights(k));
      progress_[k] = state.progress;
    }
    first_epoch_ = std::max<Index>(progress_[0].epochs, 1);
    engine_.reload_parameters();
    engine_.prepare(feed_.rows());
    // These load kernels and allocate memory before training is timed.
    learner.check_state({});
    if (max_round_ > 1) learner.back_up();
  }

  void run() {
    results_.before_training();
    Clock::time_point last_saved = Clock::now();
    // A CPU reads a mapped file in place. An epoch in which it changed is worthless, and that shows
    // only afterwards. So the states from before each epoch are kept, for the checkpoint that
    // follows such an error. A GPU gets copies of the rows, which are checked before it uses them.
    const bool keeps_every_epoch = has_output_ && !is_on_gpu_ && reads_mapped_file();
    try {
      if (keeps_every_epoch) deliver_states(/*all=*/true, /*urgent=*/false);
      while (!active_.empty()) {
        weights_.start_round(std::exchange(finished_in_round_, 0));
        const Index epochs = epochs_of_next_round();
        epochs > 1 ? train_round(epochs) : train_epoch();
        const bool due =
            has_output_ && seconds_since(last_saved) >= training_.number("checkpoint_seconds");
        const bool stops = callbacks_.stop_requested;
        deliver_states(/*all=*/due || stops || keeps_every_epoch, /*urgent=*/due || stops);
        if (stops) return;
        if (due) last_saved = Clock::now();
      }
    } catch (const Halted&) {
      go_back();
      collect_losses();
      deliver_states(/*all=*/true, /*urgent=*/true);
      throw;
    } catch (const FileChanged&) {
      if (!is_on_gpu_ || active_.empty()) throw;
      can_read_rows_ = false;
      collect_losses();
      deliver_states(/*all=*/true, /*urgent=*/true);
      throw;
    }
  }

 private:
  Learner& learner_as_reported() override {
    go_back();
    return learner_;
  }

  bool reads_mapped_file() const {
    return train_.inputs.is_mapped() ||
           (validates_ && members_[0].validation()->inputs.is_mapped());
  }

  Index current_epoch() const { return progress_[active_[0]].epochs + 1; }
  View latest_weights(Index k) { return weights_.of(finished_in_round_).slice_rows(k, 1); }

  /// No member may finish before a round's last epoch, since its state is saved when it does.
  Index epochs_of_next_round() const {
    Index epochs = progress_[active_[0]].rows > 0 ? 1 : max_round_;
    for (const Index k : active_) epochs = std::min(epochs, progress_[k].epochs_left(training_));
    return epochs;
  }

  /// Enqueues an epoch's steps from the row `done` on, and calls `after_chunk` with the rows so
  /// far.
  template <class AfterChunk>
  void enqueue_epoch(Index epoch, Index done, const AfterChunk& after_chunk) {
    feed_.start_epoch(epoch);
    while (done < feed_.rows()) {
      const Feed::Chunk chunk =
          feed_.chunk(done, std::min(engine_.rows_per_chunk(), feed_.rows() - done));
      if (is_on_gpu_) train_.inputs.check_unchanged();
      engine_.train_chunk(chunk.data, chunk.order);
      done += chunk.order.rows;
      after_chunk(done);
    }
  }

  void train_epoch() {
    const Clock::time_point start = Clock::now();
    enqueue_epoch(current_epoch(), progress_[active_[0]].rows, [&](Index done) {
      for (const Index k : active_) progress_[k].rows = done;
      results_.after_chunk();
      callbacks_.report_progress(static_cast<double>(done) / static_cast<double>(feed_.rows()),
                                 this);
    });
    weights_.record(1, current_epoch());
    collect_losses();
    const std::vector<Scores> scores = validate(1);
    finish_epoch(scores, seconds_since(start));
  }

  void train_round(Index epochs) {
    const Clock::time_point start = Clock::now();
    const Index members = std::ssize(members_);
    round_ = {.first_epoch = current_epoch(), .enqueued = epochs};
    learner_.back_up();
    for (Index i = 0; i < epochs; ++i) {
      enqueue_epoch(round_.first_epoch + i, 0, [](Index /*done*/) {});
      engine_.losses().move_totals(stream_, round_losses_.view().slice_rows(i * members, members));
      weights_.record(i + 1, round_.first_epoch + i);
    }
    results_.after_chunk();
    make_room_in_histories(epochs);
    const std::vector<Scores> scores = validate(epochs);
    std::vector<double> sums(epochs * members);
    transfer(stream_, {sums.data(), epochs * members, 1},
             round_losses_.view().slice_rows(0, epochs * members));
    const std::vector<std::string> failures = learner_.check_state({});
    for (Index i = 0; i < epochs * members; ++i) {
      const bool is_sound =
          failures[i % members].empty() && std::isfinite(sums[i] + scores[i].loss);
      // Epoch by epoch, the loop will find out when the member diverged.
      if (!is_sound && std::ranges::binary_search(active_, i % members)) return go_back();
    }

    const double seconds = seconds_since(start) / static_cast<double>(epochs);
    while (round_.reached < round_.enqueued && !(round_.reached > 0 && callbacks_.stop_requested)) {
      const Index first = round_.reached++ * members;
      for (const Index k : active_) {
        progress_[k].rows = feed_.rows();
        progress_[k].steps += divide_up(feed_.rows(), engine_.batch_size());
        progress_[k].loss_sum = sums[first + k];
      }
      callbacks_.report_progress(1, this);
      finish_epoch(std::span(scores).subspan(first, members), seconds);
    }
    go_back();
  }

  /// Allocates and touches the memory for a round's reports while the GPU trains. With many
  /// members, that would otherwise keep it waiting between rounds.
  void make_room_in_histories(Index epochs) {
    if (!keeps_history_) return;
    for (const Index k : active_) {
      std::vector<EpochReport>& history = progress_[k].history;
      history.resize(history.size() + epochs);
      history.resize(history.size() - epochs);
    }
  }

  /// Takes the learner back to the end of the epoch that the host has reached, if it is beyond it.
  /// The rest of the run then goes epoch by epoch.
  void go_back() {
    if (round_.reached == round_.enqueued) return;
    round_.enqueued = round_.reached;
    max_round_ = 1;
    learner_.roll_back();
    for (Index i = 0; i < round_.reached; ++i)
      enqueue_epoch(round_.first_epoch + i, 0, [](Index /*done*/) {});
    engine_.take_loss_sums();
  }

  /// Waits for the steps so far, adds up their losses, and marks the members that have diverged.
  void collect_losses() {
    const std::vector<double> sums = engine_.take_loss_sums();
    if (!is_on_gpu_) train_.inputs.check_unchanged();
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

  /// Returns each member's validation scores at each of the round's epochs. Without validation they
  /// are zeros.
  std::vector<Scores> validate(Index epochs) {
    const ScoreDetail detail = epoch_detail(training_);
    if (stacked_) return stacked_->score(weights_.of(1, epochs), detail);
    std::vector<Scores> scores(epochs * members_.size());
    for (const Index k : active_) {
      if (!validates_ || progress_[k].has_diverged()) continue;
      scores[k] =
          evaluator_.score(stream_, weights_.of(1).slice_rows(k, 1), *members_[k].validation(),
                           detail, &members_[k].plan->architecture.loss);
    }
    return scores;
  }

  void finish_epoch(std::span<const Scores> scores, double seconds) {
    const View weights = weights_.of(++finished_in_round_);
    std::vector<EpochReport> reports;
    reports.reserve(active_.size());
    for (const Index k : active_) {
      std::optional<EpochReport> report = finish_member_epoch(k, validates_ ? &scores[k] : nullptr);
      if (!report) continue;
      report->seconds = seconds;
      if (validates_ && report->best) best_.keep(k, weights);
      if (keeps_history_) progress_[k].history.push_back(*report);
      reports.push_back(std::move(*report));
    }
    if (!validates_) best_.keep_latest(weights, active_, progress_);
    results_.add_epochs(reports);
    callbacks_.report_epochs(reports, this);
  }

  /// Decides whether the epoch is the member's best. Returns nothing if the member diverged.
  std::optional<EpochReport> finish_member_epoch(Index k, const Scores* validation) {
    MemberProgress& progress = progress_[k];
    if (progress.has_diverged()) return std::nullopt;
    // An interruption splits the sum of the losses, which changes its last bits. Rounding the mean
    // to float32 hides that in all but about one case in 10^8.
    EpochReport report{
        .candidate = members_[k].candidate,
        .member = members_[k].in_ensemble,
        .epoch = progress.epochs + 1,
        .epochs = training_.integer("epochs"),
        .steps = progress.steps,
        .loss = static_cast<float>(progress.loss_sum / static_cast<double>(progress.rows)),
        .learning_rate = learner_.optimizer().learning_rate(k, progress.steps - 1),
        .best = true};
    if (validation != nullptr) {
      report.validation = *validation;
      progress.failure =
          learner_.check_finite(k, validation->loss, "the validation loss", report.epoch);
      if (progress.has_diverged()) return std::nullopt;
      // Scores such as accuracy often tie, and the loss then decides.
      const auto cost = [&](const Scores& scores) {
        return std::pair(metric_cost(scores, training_), scores.loss);
      };
      report.best = !progress.best_scores || cost(*validation) < cost(*progress.best_scores);
      if (report.best) {
        progress.best_scores = *validation;
        progress.best_scores->per_target.clear();
      }
    }
    if (report.best) progress.best_epoch = report.epoch;
    progress.epochs = report.epoch;
    progress.rows = 0;
    progress.loss_sum = 0;
    return report;
  }

  /// Gives `results_` the states of the members that have finished, or of `all` active members.
  void deliver_states(bool all, bool urgent) {
    const auto is_finished = [&](Index k) { return progress_[k].is_finished(training_); };
    MemberStates states;
    for (const Index k : active_) {
      if (!all && !is_finished(k)) continue;
      if (!validates_ && can_read_rows_)
        best_.verify_latest(k, progress_[k], evaluator_, first_epoch_);
      MemberState& state = states[members_[k].number] = {progress_[k]};
      if (progress_[k].best_epoch > 0) state.best = parameters_.download(stream_, best_.of(k));
      if (!has_output_ || progress_[k].has_diverged()) continue;
      learner_.save(k, state);
      if (weights_.averages()) state.average = parameters_.download(stream_, latest_weights(k));
    }
    std::erase_if(active_, is_finished);
    if (!states.empty()) results_.add_states(std::move(states), urgent);
  }

  /// The latest round of several epochs.
  struct Round {
    Index first_epoch = 0;
    Index enqueued = 0;
    Index reached = 0;  ///< The number of its epochs whose steps the host has accounted for.
  };

  Learner& learner_;
  Callbacks& callbacks_;
  ResultSink& results_;
  std::span<const Member> members_ = learner_.members();
  const Spec& training_ = members_[0].training();
  const Dataset& train_ = *members_[0].plan->sets->train;
  bool validates_ = members_[0].validation() != nullptr;
  bool has_output_ = !members_[0].plan->settings.output.empty();
  bool keeps_history_ = has_output_ || callbacks_.keeps_history;
  Stream& stream_ = learner_.stream();
  bool is_on_gpu_ = stream_.device().is_cuda();
  bool can_read_rows_ = true;  ///< It is false once a mapped file has changed.
  Parameters& parameters_ = learner_.parameters();
  Engine& engine_ = learner_.engine();
  Feed feed_{stream_, rows_of(train_), members_, engine_.rows_per_chunk()};
  Evaluator evaluator_{parameters_, members_[0].plan->preprocessor};
  std::optional<StackedValidation> stacked_;
  Index max_round_ = most_epochs_in_round(learner_);
  EpochWeights weights_{stream_, parameters_, training_.number("average"), max_round_};
  BestWeights best_{learner_};
  Buffer round_losses_{stream_.device(), Scalar::float64, max_round_* std::ssize(members_), 1};
  Round round_;
  Index finished_in_round_ = 0;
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
