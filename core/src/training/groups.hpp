#pragma once

#include "core/src/training/run.hpp"

namespace matchstick::detail {

/// Members that one `Learner` trains.
struct Group {
  std::vector<Member> members;
  Hardware hardware;
};

/// This rank's share of the members that have more to do. How a member is computed depends on the
/// whole run and not on its group, so its result is the same for any ranks, and after a resume.
std::vector<Group> make_groups(const Run& run, const MemberStates& states);

}  // namespace matchstick::detail
