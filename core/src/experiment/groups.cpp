#include "core/src/experiment/groups.hpp"

#include <algorithm>
#include <matchstick/kernels/detail/rounding.hpp>
#include <tuple>

namespace matchstick::detail {
namespace {

/// Returns text that is the same for two plans if their members can train in one group.
std::string shape_signature(Settings settings) {
  if (settings.loss) settings.loss->options.clear();
  erase_shared_launch_options(settings.layers);
  return group_signature(settings);
}

/// Returns the plans' indices for each shape, in the order in which the shapes first occur.
std::vector<std::vector<Index>> plans_by_shape(const Experiment& experiment) {
  std::map<std::pair<const Datasets*, std::string>, std::size_t> places;
  std::vector<std::vector<Index>> shapes;
  for (Index i = 0; i < std::ssize(experiment.plans); ++i) {
    const Plan& plan = experiment.plans[i];
    const auto [place, is_new] =
        places.try_emplace({plan.sets.get(), shape_signature(plan.settings)}, shapes.size());
    (is_new ? shapes.emplace_back() : shapes[place->second]).push_back(i);
  }
  return shapes;
}

}  // namespace

std::pair<Hardware, Index> group_hardware(const Experiment& experiment, Index plan, Index members) {
  Hardware hardware = experiment.hardware[plan];
  hardware.threads.count =
      std::max(1, hardware.threads.count / static_cast<int>(experiment.concurrent_groups));
  if (members == 1) return {hardware, 1};
  hardware.members = members;
  // Each member has its own shuffled list of rows, so this bounds the memory of those lists.
  constexpr Index max_shuffled_rows = Index{1} << 25;
  return {hardware,
          std::clamp<Index>(
              max_shuffled_rows / experiment.plans[plan].training_rows(), 1,
              hardware.estimate_for(experiment.plans[plan].architecture).members_at_once)};
}

std::vector<Group> make_groups(const Experiment& experiment, const MemberStates& states) {
  std::vector<Group> groups;
  Index dealt = 0;
  for (const std::vector<Index>& plans : plans_by_shape(experiment)) {
    // The members of a group must have equal numbers of rows, and be at the same epoch and row.
    std::map<std::tuple<Index, Index, Index>, std::vector<Member>> in_step;
    for (const Index plan : plans) {
      for (const Member& member : experiment.members_of(plan)) {
        const MemberProgress& progress = progress_of(member, states);
        if (progress.is_finished(member.training())) continue;
        if (dealt++ % experiment.rank.count != experiment.rank.number) continue;
        in_step[{-progress.epochs, -progress.rows, member.rows()}].push_back(member);
      }
    }
    if (in_step.empty()) continue;
    const Plan& first = experiment.plans[plans[0]];
    const auto [hardware, limit] =
        group_hardware(experiment, plans[0], std::ssize(plans) * first.members());
    for (const auto& [position, members] : in_step) {
      const Index count = std::ssize(members);
      const Index parts = is_streamed(first, hardware) ? count : divide_up(count, limit);
      for (Index part = 0; part < parts; ++part) {
        Group& group = groups.emplace_back(Group{.hardware = hardware});
        for (Index k = count * part / parts; k < count * (part + 1) / parts; ++k) {
          group.members.push_back(members[k]);
          if (const auto state = states.find(members[k].number); state != states.end())
            group.start.insert(*state);
        }
      }
    }
  }
  // In this order a sweep's candidates finish one after another, so beaten ones are soon dropped.
  std::ranges::sort(groups, {}, [](const Group& group) { return group.members[0].number; });
  return groups;
}

}  // namespace matchstick::detail
