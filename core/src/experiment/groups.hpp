#pragma once

#include "core/src/experiment/experiment.hpp"

namespace matchstick::detail {

/// Members that one `Learner` trains together.
struct Group {
  std::vector<Member> members;
  Hardware hardware;
  MemberStates start;  ///< The states of those members that have trained before.
};

/// Returns the hardware for each group, and the most members in a group, when the experiment has
/// `members` networks of this plan's shape.
std::pair<Hardware, Index> group_hardware(const Experiment& experiment, Index plan, Index members);

/// Divides this rank's share of the unfinished members into groups. A member's arithmetic depends
/// on the whole experiment and not on its group, so its result is the same for any number of ranks
/// and after a resume.
std::vector<Group> make_groups(const Experiment& experiment, const MemberStates& states);

}  // namespace matchstick::detail
