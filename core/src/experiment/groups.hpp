#pragma once

#include "core/src/experiment/experiment.hpp"

namespace matchstick::detail {

/// Members that one `Learner` trains.
struct Group {
  std::vector<Member> members;
  Hardware hardware;
  MemberStates start;  ///< The states of those that have trained before.
};

/// The hardware for so many members of a plan's shape, and the most of them that a group takes.
std::pair<Hardware, Index> share_hardware(const Experiment& experiment, Index plan, Index members);

/// This rank's share of the members that have more to do. How a member is computed depends on the
/// whole experiment and not on its group, so its result is the same for any ranks, and after a
/// resume.
std::vector<Group> make_groups(const Experiment& experiment, const MemberStates& states);

}  // namespace matchstick::detail
