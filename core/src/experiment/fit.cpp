#include "core/src/experiment/fit.hpp"

#include <thread>

#include "core/src/experiment/groups.hpp"
#include "core/src/experiment/ranks.hpp"

namespace matchstick::detail {
namespace {

/// Runs `work`, and halts the whole run if it fails.
template <class Work>
void or_halt(Ledger& ledger, const Work& work) {
  try {
    work();
  } catch (...) {  // `Halted` too, which leaves the first cause in place
    ledger.halt(std::current_exception());
  }
}

/// Each *lane* is a thread that takes one group after another. The caller's is the first.
void train_groups(const Run& run, Learner* lone, Ledger& ledger) {
  const std::vector<Group> groups = make_groups(run, ledger.progress().members);
  std::atomic<std::size_t> next = 0;
  const auto lane = [&] {
    or_halt(ledger, [&] {
      for (std::size_t i = next++; i < groups.size() && (i == 0 || !ledger.stop_asked());
           i = next++) {
        std::optional<Learner> own;
        run_epochs(lone != nullptr ? *lone : own.emplace(groups[i].members, groups[i].hardware),
                   ledger);
      }
    });
  };
  std::vector<std::jthread> threads;
  if (ranks != nullptr && is_first_rank()) {
    threads.emplace_back([&] { or_halt(ledger, [&] { ledger.listen_to_ranks(); }); });
  }
  const bool shares_cores = ranks != nullptr && !run.hardware[0].device.is_cuda();
  const Index lanes = (run.lanes - 1) / (shares_cores ? ranks->local_count : 1) + 1;
  for (Index i = 1; i < std::min(lanes, std::ssize(groups)); ++i) threads.emplace_back(lane);
  lane();
}

}  // namespace

Fitted fit(const Run& run, Learner* learner, ExistingRun existing, const Observers& observers) {
  Ledger ledger(run, observers, existing);
  train_groups(run, learner, ledger);
  ledger.throw_if_halted();
  if (!is_first_rank()) {
    ranks->send_to_first("");
    return {};
  }
  const Outcome outcome(run, ledger.progress());
  if (learner != nullptr && !outcome.model().members.empty()) {
    Parameters& parameters = learner->parameters();
    const MemberState& state = ledger.progress().members.at(0);
    if (learner->optimizer().steps_taken() == 0) learner->restore(0, state);  // it had ended before
    parameters.upload(learner->stream(), state.best, parameters.flat());
    learner->engine().reload_parameters();
  }
  return {ledger.publish(outcome), outcome.winner(), outcome.model()};
}

}  // namespace matchstick::detail
