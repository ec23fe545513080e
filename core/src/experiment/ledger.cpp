#include "core/src/experiment/ledger.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/src/experiment/leaderboard.hpp"
#include "core/src/experiment/ranks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

Ledger::Ledger(const Run& run, const Observers& observers, ExistingRun existing)
    : run_(run), observers_(observers), done_(run.members.size()) {
  if (!keeps_files() && existing == ExistingRun::resume) {
    reject("fit: there is nothing to resume, since the config has no output");
  }
  if (keeps_files() && is_first_rank()) {
    NewRun new_run{.config = run.identity.config, .is_sweep = !run.candidates.empty()};
    for (const Plan& plan : run.plans) new_run.add_inputs(plan.settings);
    folder_.emplace(run.output(), existing, new_run);
    if (existing == ExistingRun::resume) resume();
  }
  if (ranks != nullptr) {  // which also finds out whether all have the same config and data
    std::string bytes =
        ranks->broadcast(is_first_rank() ? checkpoint_bytes(progress_, run.identity) : "");
    progress_ = parse_checkpoint(std::move(bytes), run.identity, run.members,
                                 "this rank's run is not that of rank 0, since {}");
  }
  std::string history;
  for (const auto& [number, state] : progress_.members) {
    take_stock(run.members[number]);
    if (run.candidates.empty()) history += state.at.history;
  }
  if (std::ranges::any_of(run.members, [&](const Member& member) { return has_more(member); })) {
    progress_.published = false;
    if (folder_) folder_->start_history(history);
  }
}

void Ledger::resume() {
  has_checkpoint_ = folder_->has(checkpoint_name);
  if (!has_checkpoint_) return check_no_other_run();
  const std::filesystem::path file = folder_->path(checkpoint_name);
  std::string bytes = read_file(file);
  progress_ = with_context(file.string(), [&] {
    return parse_checkpoint(std::move(bytes), run_.identity, run_.members,
                            "can't resume, since {}; undo that, or start afresh with --overwrite");
  });
}

/// Without a checkpoint the run starts again, which must not cost the results of another.
void Ledger::check_no_other_run() const {
  if (!folder_->has(config_name)) return;
  const std::filesystem::path file = folder_->path(config_name);
  const std::string config = read_file(file);
  if (!with_context(file.string(), [&] {
         return changes_between({config}, {run_.identity.config});
       }).empty()) {
    reject(
        "{} has no checkpoint to resume, and its {} is not this run's; choose another output, or "
        "pass --overwrite",
        run_.output().string(), config_name);
  }
}

std::optional<MemberState> Ledger::state_of(const Member& member) {
  const std::scoped_lock lock(mutex_);
  const auto state = progress_.members.find(member.number);
  return state != progress_.members.end() ? std::optional(state->second) : std::nullopt;
}

bool Ledger::has_more(const Member& member) const {
  const auto state = progress_.members.find(member.number);
  return state == progress_.members.end() || state->second.at.has_more(member.training());
}

void Ledger::start_clock() {
  const std::scoped_lock lock(mutex_);
  if (!counted_) counted_ = Clock::now();
}

void Ledger::count_seconds() {
  const Clock::time_point now = Clock::now();
  progress_.seconds += std::chrono::duration<double>(now - counted_.value_or(now)).count();
  counted_ = now;
}

void Ledger::count_done(const Member& member, double share) {
  all_done_ += share - std::exchange(done_[member.number], share);
}

/// Of two candidates that have finished, a sweep keeps only the scores of the worse.
void Ledger::take_stock(const Member& member) {
  const auto epochs = static_cast<double>(progress_.members.at(member.number).at.epochs);
  count_done(member, has_more(member)
                         ? epochs / static_cast<double>(member.training().integer("epochs"))
                         : 1);
  if (!member.candidate || (best_finished_ && best_finished_->number == *member.candidate)) return;
  if (has_more(member)) return;
  std::optional<CandidateSummary> beaten = standing_of(run_, progress_.members, *member.candidate);
  if (!beaten->finished) return;
  if (!best_finished_ || is_ahead(*beaten, *best_finished_)) std::swap(beaten, best_finished_);
  if (!beaten) return;
  for (const Member& loser : run_.members_of(beaten->number)) {
    MemberState& state = progress_.members.at(loser.number);
    state.at.history = std::string();
    state = {state.at};
  }
}

template <class Observer, class News>
void Ledger::tell(const std::vector<Observer>& observers, const News& news) {
  if (cause_) throw Halted();
  try {
    for (const Observer& observer : observers) observer(news);
  } catch (...) {
    count_seconds();
    cause_ = std::current_exception();
    throw Halted();
  }
}

void Ledger::tell_progress(double share) {
  const std::scoped_lock lock(mutex_);
  tell(observers_.within_epoch, share);
}

void Ledger::tell_epochs(std::span<EpochReport> reports, const std::string& history) {
  const std::scoped_lock lock(mutex_);
  count_seconds();
  if (folder_ && run_.candidates.empty()) folder_->add_history(history);
  for (EpochReport& report : reports) {
    count_done(run_.members_of(report.candidate.value_or(0))[report.member.value_or(0)],
               static_cast<double>(report.epoch) / static_cast<double>(report.epochs));
    report.progress = std::clamp(all_done_ / static_cast<double>(done_.size()), 0.0, 1.0);
    tell(observers_.after_epoch, report);
  }
}

void Ledger::hand_in(MemberStates states, bool urgent) {
  const std::scoped_lock lock(mutex_);
  if (!is_first_rank()) {
    if (!cause_) ranks->send_to_first(checkpoint_bytes({std::move(states)}, run_.identity));
    return;
  }
  for (auto& [number, state] : states) {
    progress_.members[number] = std::move(state);
    take_stock(run_.members[number]);
  }
  has_news_ = true;
  save_if_due(urgent);
}

void Ledger::save_if_due(bool urgent) {
  // Other ranks can be lost with no warning. Urgent checkpoints take a tenth of the time at most.
  const double waited = seconds_since(saved_);
  const bool due = waited >= run_.plans[0].settings.training.number("checkpoint_seconds") ||
                   ((urgent || ranks != nullptr) && waited >= 10 * seconds_to_save_);
  const auto unfinished = [&](const Member& member) { return has_more(member); };
  if (has_news_ && due && !cause_ && std::ranges::any_of(run_.members, unfinished)) save();
}

void Ledger::listen_to_ranks() {
  for (int working = ranks->count - 1; working > 0;) {
    tell_progress(0);
    std::optional<std::string> message = ranks->receive();
    if (!message) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      const std::scoped_lock lock(mutex_);
      save_if_due(/*urgent=*/true);
    } else if (message->empty()) {
      --working;
    } else {
      hand_in(parse_checkpoint(std::move(*message), run_.identity, run_.members, "{}").members,
              /*urgent=*/true);
      const std::scoped_lock lock(mutex_);
      count_seconds();
    }
  }
}

void Ledger::halt(const std::exception_ptr& cause) {
  const std::scoped_lock lock(mutex_);
  if (!cause_) cause_ = cause;
}

void Ledger::throw_if_halted() {
  if (!cause_) return;
  if (has_news_) save();
  std::rethrow_exception(cause_);
}

void Ledger::save() {
  if (!folder_) return;
  const Clock::time_point start = Clock::now();
  has_news_ = false;
  RunFolder::Files files = Outcome(run_, progress_).files();
  files.emplace_back(checkpoint_name, checkpoint_bytes(progress_, run_.identity));
  folder_->write(files, has_checkpoint_);
  has_checkpoint_ = true;
  saved_ = Clock::now();
  seconds_to_save_ = seconds_since(start);
}

Summary Ledger::publish(const Outcome& outcome) {
  if (const std::string failure = outcome.failure(); !failure.empty()) {
    if (folder_ && !outcome.model().members.empty())
      folder_->write(outcome.files(), has_checkpoint_);
    fail("{}", failure);
  }
  if (!folder_) return outcome.summarize(nullptr);
  RunFolder::Files files = outcome.files();
  if (progress_.published && folder_->has_results(files)) return outcome.summarize(nullptr);
  progress_.published = true;
  files.emplace_back(checkpoint_name, checkpoint_bytes(progress_, run_.identity));
  Summary summary = outcome.summarize(&files);
  folder_->write(files, has_checkpoint_);
  return summary;
}

}  // namespace matchstick::detail
