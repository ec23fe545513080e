#include "core/src/experiment/experiment.hpp"

#include <algorithm>
#include <set>

#include "core/src/experiment/decisions.hpp"
#include "core/src/experiment/groups.hpp"
#include "core/src/training/memory.hpp"
#include "kernels/internal/backend.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// Each group has a stream. With this many, a GPU has work while some of them wait for the host.
constexpr Index groups_per_gpu = 4;

/// Returns the targets of the rows on which a plan is ranked.
const std::vector<double>& validated_truth(const Plan& plan) {
  const Datasets& sets = *plan.sets;
  if (sets.validation) return sets.validation->truth;
  if (sets.folds.empty() || !sets.train) {
    reject("data.validation: a sweep ranks its candidates on validation rows, but there are none");
  }
  return sets.train->truth;
}

void add_plan(Experiment& experiment, Plan plan) {
  plan_decisions(plan);
  experiment.hardware.push_back(choose_hardware(plan, experiment.rank.local_number));
  experiment.plans.push_back(std::move(plan));
}

void add_candidates(Experiment& experiment, const Config& config, const PlanReader& read) {
  std::map<std::string, std::size_t> first_with_data;
  experiment.candidates = candidates_of(config);
  for (CandidateSummary& candidate : experiment.candidates) {
    with_context(
        fmt::format("sweep, candidate {} ({})", candidate.number, values_text(candidate)), [&] {
          const Config own = config_of(candidate, config);
          const auto [first, is_new] =
              first_with_data.emplace(encoding_signature(own), experiment.plans.size());
          add_plan(experiment,
                   is_new ? read(own) : plan_sharing_data(own, experiment.plans[first->second]));
          Plan& plan = experiment.plans.back();
          candidate.metric = ranking_metric(plan);
          if (plan.preprocessor.task != experiment.plans[0].preprocessor.task ||
              names_of(plan.preprocessor.targets) !=
                  names_of(experiment.plans[0].preprocessor.targets) ||
              experiment.hardware.back().device != experiment.hardware[0].device) {
            reject("has another task, target or device than candidate 0");
          }
          const std::vector<double>& truth = validated_truth(plan);
          if (is_new && truth != validated_truth(experiment.plans[0])) {
            plan.notes.emplace_back(
                "warning: the candidates are not all validated on the same rows, so their ranks "
                "are less sure");
          }
        });
  }
}

void add_members(Experiment& experiment) {
  for (Index i = 0; i < std::ssize(experiment.plans); ++i) {
    const Plan& plan = experiment.plans[i];
    for (Index k = 0; k < plan.members(); ++k) {
      Member member{.plan = &plan, .number = std::ssize(experiment.members)};
      if (experiment.is_sweep()) member.candidate = i;
      if (plan.members() > 1) member.in_ensemble = k;
      if (!plan.sets->folds.empty()) member.fold = &plan.sets->folds[k];
      experiment.members.push_back(member);
    }
  }
}

/// Moves the data to the device, as far as that leaves room for the largest groups.
void place_data(Experiment& experiment) {
  const Device device = experiment.hardware[0].device;
  const auto free_bytes = [&] { return backend_for(device).free_bytes(device); };
  experiment.concurrent_groups =
      std::min<Index>(std::ssize(experiment.members),
                      device.is_cuda() ? groups_per_gpu : experiment.hardware[0].threads.count);
  const Index free = free_bytes();
  Index group = 0;
  for (Index i = 0; i < std::ssize(experiment.plans); ++i) {
    const auto [hardware, members] = group_hardware(experiment, i, std::ssize(experiment.members));
    group = std::max(group, group_bytes(experiment.plans[i], hardware, members, free));
  }
  experiment.concurrent_groups = std::clamp<Index>(
      free / 2 / group, 1, experiment.concurrent_groups);  // The other half is for the data.
  if (!device.is_cuda()) return;
  Stream stream(device);
  std::set<const Datasets*> placed;
  for (Plan& plan : experiment.plans) {
    if (!placed.insert(plan.sets.get()).second) continue;
    for (Dataset* set :
         sets_that_fit(plan, device, free_bytes() - experiment.concurrent_groups * group)) {
      *set = to_device(stream, std::move(*set));
    }
  }
}

void collect_notes(Experiment& experiment) {
  experiment.notes = experiment.plans[0].notes;
  if (!experiment.is_sweep()) {
    if (experiment.plans[0].settings.sweep)
      experiment.notes.emplace_back("sweep: is left aside, since this run is not a sweep");
    return;
  }
  experiment.notes.push_back(
      fmt::format("sweep: {} candidates, ranked by validation {}; the notes above are of the first",
                  experiment.candidates.size(), experiment.candidates[0].metric));
  for (const Plan& plan : experiment.plans) {
    for (const std::string& note : plan.notes) {
      if (note.starts_with("warning") && std::ranges::count(experiment.notes, note) == 0)
        experiment.notes.push_back(note);
    }
  }
}

}  // namespace

std::span<const Member> Experiment::members_of(Index plan) const {
  const auto [first, end] =
      std::equal_range(members.begin(), members.end(), Member{&plans[plan]},
                       [](const Member& a, const Member& b) { return a.plan < b.plan; });
  return {first, end};
}

Experiment make_experiment(const Config& config, bool sweep, const PlanReader& read, Rank rank) {
  Experiment experiment{.rank = rank};
  sweep ? add_candidates(experiment, config, read) : add_plan(experiment, read(config));
  add_members(experiment);
  if (experiment.plans[0].sets->train && !experiment.output().empty())
    experiment.fingerprint = fingerprint_of(experiment.plans, experiment.candidates);
  place_data(experiment);
  collect_notes(experiment);
  return experiment;
}

}  // namespace matchstick::detail
