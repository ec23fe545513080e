#include "core/src/experiment/run.hpp"

#include <algorithm>
#include <set>

#include "core/src/experiment/groups.hpp"
#include "core/src/training/memory.hpp"
#include "kernels/internal/backend.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// Enough streams that a GPU has work while some wait for the host.
constexpr Index gpu_lanes = 4;

/// The targets by which a plan is ranked.
const std::vector<double>& validated_truth(const Plan& plan) {
  const Datasets& sets = *plan.sets;
  if (sets.validation) return sets.validation->truth;
  if (sets.folds.empty() || !sets.train) {
    reject("data.validation: a sweep ranks its candidates on validation rows, but there are none");
  }
  return sets.train->truth;
}

void add_plan(Run& run, Plan plan) {
  run.hardware.push_back(choose_hardware(plan));
  run.plans.push_back(std::move(plan));
}

void add_candidates(Run& run, const Config& config,
                    const std::function<Plan(const Config&)>& read) {
  std::map<std::string, std::size_t> first_with_data;
  run.candidates = candidates_of(config);
  for (const CandidateSummary& candidate : run.candidates) {
    with_context(
        fmt::format("sweep, candidate {} ({})", candidate.number, values_text(candidate)), [&] {
          const Config own = config_of(candidate, config);
          const auto [first, is_new] = first_with_data.emplace(data_key(own), run.plans.size());
          add_plan(run, is_new ? read(own) : plan_like(own, run.plans[first->second]));
          Plan& plan = run.plans.back();
          if (plan.preprocessor.task != run.plans[0].preprocessor.task ||
              names_of(plan.preprocessor.targets) != names_of(run.plans[0].preprocessor.targets) ||
              run.hardware.back().device != run.hardware[0].device) {
            reject("has another task, target or device than candidate 0");
          }
          const std::vector<double>& truth = validated_truth(plan);
          if (is_new && truth != validated_truth(run.plans[0])) {
            plan.notes.emplace_back(
                "warning: the candidates are not all validated on the same rows, so their ranks "
                "are "
                "less sure");
          }
        });
  }
}

void add_members(Run& run) {
  for (Index i = 0; i < std::ssize(run.plans); ++i) {
    const Plan& plan = run.plans[i];
    for (Index k = 0; k < plan.members(); ++k) {
      Member member{.plan = &plan, .number = std::ssize(run.members)};
      if (!run.candidates.empty()) member.candidate = i;
      if (plan.members() > 1) member.in_ensemble = k;
      if (!plan.sets->folds.empty()) member.fold = &plan.sets->folds[k];
      run.members.push_back(member);
    }
  }
}

/// Moves the data to the device, as far as it leaves room for the lanes of the hungriest plan.
void place_data(Run& run) {
  const Device device = run.hardware[0].device;
  const auto free_bytes = [&] { return backend_for(device).free_bytes(device); };
  run.lanes = std::min<Index>(std::ssize(run.members),
                              device.is_cuda() ? gpu_lanes : run.hardware[0].threads.count);
  const Index free = free_bytes();
  Index group = 0;
  for (Index i = 0; i < std::ssize(run.plans); ++i) {
    const auto [hardware, members] = share_hardware(run, i, std::ssize(run.members));
    group = std::max(group, group_bytes(run.plans[i], hardware, members, free));
  }
  run.lanes = std::clamp<Index>(free / 2 / group, 1, run.lanes);  // half is for the data
  if (!device.is_cuda()) return;
  Stream stream(device);
  std::set<const Datasets*> placed;
  for (Plan& plan : run.plans) {
    if (!placed.insert(plan.sets.get()).second) continue;
    for (Dataset* set : resident_sets(plan, device, free_bytes() - run.lanes * group)) {
      *set = to_device(stream, std::move(*set));
    }
  }
}

void collect_notes(Run& run) {
  run.notes = run.plans[0].notes;
  if (run.candidates.empty()) {
    if (run.plans[0].settings.sweep)
      run.notes.emplace_back("sweep: is left aside, since this run is not a sweep");
    return;
  }
  run.notes.push_back(
      fmt::format("sweep: {} candidates, ranked by validation {}; the notes above are of the first",
                  run.candidates.size(),
                  run.plans[0].preprocessor.task == Task::regression ? "rmse" : "accuracy"));
  for (const Plan& plan : run.plans) {
    for (const std::string& note : plan.notes) {
      if (note.starts_with("warning") && std::ranges::count(run.notes, note) == 0)
        run.notes.push_back(note);
    }
  }
}

}  // namespace

std::span<const Member> Run::members_of(Index plan) const {
  const auto [first, end] =
      std::equal_range(members.begin(), members.end(), Member{&plans[plan]},
                       [](const Member& a, const Member& b) { return a.plan < b.plan; });
  return {first, end};
}

Run make_run(const Config& config, bool sweep, const std::function<Plan(const Config&)>& read) {
  Run run;
  sweep ? add_candidates(run, config, read) : add_plan(run, read(config));
  add_members(run);
  if (run.plans[0].sets->train && !run.output().empty())
    run.identity = identity_of(run.plans, run.candidates);
  place_data(run);
  collect_notes(run);
  return run;
}

}  // namespace matchstick::detail
