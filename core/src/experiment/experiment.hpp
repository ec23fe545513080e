#pragma once

#include "core/internal/rank.hpp"
#include "core/src/experiment/fingerprint.hpp"
#include "core/src/training/hardware.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Everything that one `fit` trains: one plan, or a plan for each candidate of a sweep, and the
/// members of all the plans. It has been checked, and its data is on the device where it fits.
struct Experiment {
  Rank rank;  ///< This process's place among those that share the members.
  std::vector<Plan> plans;
  std::vector<Hardware> hardware;            ///< It has an entry for each plan.
  std::vector<CandidateSummary> candidates;  ///< It is empty unless this is a sweep.
  std::vector<Member> members;               ///< They are in the order of their plans.
  Index concurrent_groups = 1;               ///< The number of groups that may train at once.
  Fingerprint fingerprint;                   ///< It is empty if the config has no `output`.
  std::vector<std::string> notes;

  bool is_sweep() const { return !candidates.empty(); }
  const std::filesystem::path& output() const { return plans[0].settings.output; }
  std::span<const Member> members_of(Index plan) const;
};

/// Makes a plan and reads its data.
using PlanReader = std::function<Plan(const Config&)>;

/// In a sweep, `read` is called once for each different way to encode the data.
Experiment make_experiment(const Config& config, bool sweep, const PlanReader& read, Rank rank);

}  // namespace matchstick::detail
