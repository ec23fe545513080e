#include "core/src/training/epochs.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <numeric>
#include <utility>

#include "core/src/model/summary_json.hpp"
#include "core/src/training/feed.hpp"

namespace matchstick::detail {
namespace {

/// A member that has ended goes on being computed with the others, but nothing more is read of it.
class Epochs {
 public:
  Epochs(Learner& learner, Ledger& ledger) : learner_(learner), ledger_(ledger) {
    std::iota(live_.begin(), live_.end(), 0);
    if (!validates_) best_before_ = parameters_.make_twin(Scalar::float32);
    ops::copy(stream_, best_.view(), parameters_.flat());  // which loads its kernel
    for (const Index k : live_) {
      const std::optional<MemberState> state = ledger.state_of(members_[k]);
      if (!state) continue;
      learner.restore(k, *state);
      if (!state->best.empty()) parameters_.upload(stream_, state->best, row(best_, k));
      at_[k] = state->at;
    }
    first_epoch_ = std::max<Index>(at_[0].epochs, 1);
    engine_.reload_parameters();
    engine_.prepare(feed_.rows());
    learner.state_faults({});  // which loads its kernels
  }

  void run() {
    ledger_.start_clock();
    Clock::time_point saved = Clock::now();
    try {
      while (!live_.empty()) {
        run_epoch();
        const bool due =
            ledger_.keeps_files() && seconds_since(saved) >= training_.number("checkpoint_seconds");
        const bool stops = ledger_.stop_asked();
        hand_in(/*all=*/due || stops);
        if (stops) return;
        if (due) saved = Clock::now();
      }
    } catch (const Halted&) {
      take_losses();
      hand_in(/*all=*/true);
      throw;
    }
  }

 private:
  static View row(Buffer& buffer, Index member) { return buffer.view().slice_rows(member, 1); }

  void run_epoch() {
    const Clock::time_point start = Clock::now();
    const Index epoch = at_[live_[0]].epochs + 1;
    feed_.start_epoch(epoch);
    for (Index done = at_[live_[0]].rows; done < feed_.rows();) {
      const Feed::Run run = feed_.run(done, std::min(engine_.rows_per_run(), feed_.rows() - done));
      engine_.train_run(run.data, run.order);
      done += run.order.rows;
      for (const Index k : live_) at_[k].rows = done;
      ledger_.tell_progress(static_cast<double>(done) / static_cast<double>(feed_.rows()));
    }
    take_losses();

    std::vector<EpochReport> reports;
    std::string history;
    for (const Index k : live_) {
      const std::optional<EpochReport> report = end_epoch(k);
      if (!report) continue;
      reports.emplace_back(*report).seconds = seconds_since(start);
      const std::string line = ledger_.keeps_files() ? history_line(*report) : "";
      at_[k].history += line;
      history += line;
    }
    if (!validates_) keep_last_weights();
    ledger_.tell_epochs(reports, history);
  }

  /// With no validation, every epoch is the best. It takes one copy, unless a member has diverged.
  void keep_last_weights() {
    if (std::ranges::all_of(live_, [&](Index k) { return at_[k].failure.empty(); })) {
      std::swap(best_, best_before_);
      return ops::copy(stream_, best_.view(), parameters_.flat());
    }
    for (const Index k : live_) {
      if (!at_[k].failure.empty()) continue;
      ops::copy(stream_, row(best_before_, k), row(best_, k));
      ops::copy(stream_, row(best_, k), parameters_.flat(k));
    }
  }

  /// Waits for the steps so far, and checks them.
  void take_losses() {
    const std::vector<double> sums = engine_.take_loss_sums();
    train_.inputs.check_unchanged();
    const Index epoch = at_[live_[0]].epochs + 1;
    const std::vector<std::string> faults = learner_.state_faults(epoch);
    for (const Index k : live_) {
      Position& at = at_[k];
      if (!at.failure.empty()) continue;
      at.steps = learner_.optimizer().steps_taken();
      at.failure = learner_.fault(k, at.loss_sum + sums[k], "the loss", epoch);
      if (at.failure.empty()) at.failure = faults[k];
      if (at.failure.empty()) at.loss_sum += sums[k];
    }
  }

  Scores score(Index k, ConstView weights, const Dataset& rows) {
    return evaluator_.score(stream_, weights, rows, ScoreDetail::quick,
                            &members_[k].plan->architecture.loss);
  }

  /// Nothing if the member has diverged.
  std::optional<EpochReport> end_epoch(Index k) {
    const Member& member = members_[k];
    Position& at = at_[k];
    if (!at.failure.empty()) return std::nullopt;
    // Rounding hides where an interruption split the sum, but for one time in some 10^8.
    EpochReport report{.candidate = member.candidate,
                       .member = member.in_ensemble,
                       .epoch = at.epochs + 1,
                       .epochs = epochs_,
                       .steps = at.steps,
                       .loss = static_cast<float>(at.loss_sum / static_cast<double>(at.rows)),
                       .learning_rate = learner_.optimizer().learning_rate(k, at.steps - 1),
                       .best = true};
    if (const Dataset* validation = member.validation()) {
      report.validation = score(k, parameters_.flat(k), *validation);
      at.failure = learner_.fault(k, report.validation->loss, "the validation loss", report.epoch);
      if (!at.failure.empty()) return std::nullopt;
      report.best = !at.best_scores || report.validation->loss < at.best_scores->loss;
      if (report.best) {
        at.best_scores = report.validation;
        at.best_scores->per_target.clear();
        ops::copy(stream_, row(best_, k), parameters_.flat(k));
      }
    }
    if (report.best) at.best_epoch = report.epoch;
    at.epochs = report.epoch;
    at.rows = 0;
    at.loss_sum = 0;
    return report;
  }

  /// With no validation, an epoch's last steps may have spoilt its weights unseen.
  void check_best(Index k) {
    constexpr Index rows_to_check = 1024;
    Position& at = at_[k];
    const Index epoch = at.best_epoch;
    const auto loss_of = [&](Buffer& weights) {
      return score(k, row(weights, k), train_.head(rows_to_check)).loss;
    };
    const std::string fault = epoch > 0 ? learner_.fault(k, loss_of(best_), "the loss", epoch) : "";
    if (fault.empty()) return;
    if (at.failure.empty()) at.failure = fault;
    const bool has_earlier = epoch > first_epoch_ && std::isfinite(loss_of(best_before_));
    at.best_epoch = has_earlier ? epoch - 1 : 0;
    ops::copy(stream_, row(best_, k), row(best_before_, k));
  }

  /// Those that have ended, or else all.
  void hand_in(bool all) {
    MemberStates states;
    std::erase_if(live_, [&](Index k) {
      const bool ended = !at_[k].has_more(training_);
      if (!ended && !all) return false;
      if (!validates_) check_best(k);
      MemberState& state = states[members_[k].number] = {at_[k]};
      if (at_[k].best_epoch > 0) state.best = parameters_.download(stream_, row(best_, k));
      if (ledger_.keeps_files() && at_[k].failure.empty()) learner_.save(k, state);
      return !at_[k].has_more(training_);
    });
    if (!states.empty()) ledger_.hand_in(std::move(states), /*urgent=*/all);
  }

  Learner& learner_;
  Ledger& ledger_;
  std::span<const Member> members_ = learner_.members();
  const Spec& training_ = members_[0].training();
  Index epochs_ = training_.integer("epochs");
  const Dataset& train_ = *members_[0].plan->sets->train;
  bool validates_ = members_[0].validation() != nullptr;
  Stream& stream_ = learner_.stream();
  Parameters& parameters_ = learner_.parameters();
  Engine& engine_ = learner_.engine();
  Feed feed_{stream_, rows_of(train_), members_, engine_.rows_per_run()};
  Evaluator evaluator_{parameters_, members_[0].plan->preprocessor};
  Buffer best_ = parameters_.make_twin(Scalar::float32);
  Buffer best_before_;     ///< only without validation
  Index first_epoch_ = 1;  ///< whose weights it has seen
  std::vector<Position> at_ = std::vector<Position>(members_.size());
  std::vector<Index> live_ = std::vector<Index>(members_.size());
};

}  // namespace

void run_epochs(Learner& learner, Ledger& ledger) { Epochs(learner, ledger).run(); }

}  // namespace matchstick::detail
