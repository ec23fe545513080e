#pragma once

#include "core/src/training/hardware.hpp"
#include "core/src/training/identity.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Everything that one `fit` trains: a plan, or one for each candidate of a sweep, and the members
/// of them all. It is checked, and its data is in place.
struct Run {
  std::vector<Plan> plans;
  std::vector<Hardware> hardware;            ///< for each plan
  std::vector<CandidateSummary> candidates;  ///< empty unless it is a sweep
  std::vector<Member> members;               ///< each plan's in turn
  Index lanes = 1;                           ///< groups of members that train at once
  Identity identity;                         ///< only if there is an `output`
  std::vector<std::string> notes;

  const std::filesystem::path& output() const { return plans[0].settings.output; }
  std::span<const Member> members_of(Index plan) const;
};

/// `read` makes a plan with its data. It is called once for each way to encode the data.
Run make_run(const Config& config, bool sweep, const std::function<Plan(const Config&)>& read);

}  // namespace matchstick::detail
