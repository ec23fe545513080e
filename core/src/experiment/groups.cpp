#include "core/src/experiment/groups.hpp"

#include <algorithm>
#include <tuple>

namespace matchstick::detail {
namespace {

/// A plan's settings, less those in which the members of a group may differ.
std::string shape_key(Settings settings) {
  settings.optimizer.options.erase("learning_rate");
  settings.optimizer.options.erase("weight_decay");
  settings.training.options.erase("seed");
  if (settings.loss) settings.loss->options.clear();
  erase_shared_launch_options(settings.layers);
  return settings_json(settings);
}

/// The experiment's plans by their shape, in the order in which each shape first comes.
std::vector<std::vector<Index>> plans_by_shape(const Experiment& experiment) {
  std::map<std::pair<const Datasets*, std::string>, std::size_t> places;
  std::vector<std::vector<Index>> shapes;
  for (Index i = 0; i < std::ssize(experiment.plans); ++i) {
    const Plan& plan = experiment.plans[i];
    const auto [place, is_new] =
        places.try_emplace({plan.sets.get(), shape_key(plan.settings)}, shapes.size());
    (is_new ? shapes.emplace_back() : shapes[place->second]).push_back(i);
  }
  return shapes;
}

}  // namespace

std::pair<Hardware, Index> share_hardware(const Experiment& experiment, Index plan, Index members) {
  Hardware hardware = experiment.hardware[plan];
  hardware.threads.count =
      std::max(1, hardware.threads.count / static_cast<int>(experiment.concurrent_groups));
  if (members == 1) return {hardware, 1};
  hardware.members = members;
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
    // To train in step, members must have as many rows, and stand at the same one.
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
    const auto [hardware, most] = share_hardware(
        experiment, plans[0], std::ssize(plans) * experiment.plans[plans[0]].members());
    const bool alone = streams(experiment.plans[plans[0]], hardware);
    for (const auto& [place, members] : in_step) {
      const Index count = std::ssize(members);
      const Index parts = alone ? count : (count - 1) / most + 1;
      for (Index part = 0; part < parts; ++part) {
        groups.push_back(
            {{members.begin() + count * part / parts, members.begin() + count * (part + 1) / parts},
             hardware});
      }
    }
  }
  for (Group& group : groups) {
    for (const Member& member : group.members) {
      if (const auto state = states.find(member.number); state != states.end()) {
        group.start.insert(*state);
      }
    }
  }
  // So that a sweep's candidates finish one after another, and most can be forgotten.
  std::ranges::sort(groups, {}, [](const Group& group) { return group.members[0].number; });
  return groups;
}

}  // namespace matchstick::detail
