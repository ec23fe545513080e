#pragma once

#include "core/src/training/plan.hpp"

namespace matchstick::detail {

/// What a run trains on, and how. A checkpoint suits only a run that is the same in these.
struct Identity {
  std::string config;
  std::map<std::string, std::string> data;  ///< checksums, by what they are of
};

/// The plans are those of the candidates, if there are any, and their data must still be on the
/// CPU.
Identity identity_of(std::span<const Plan> plans, std::span<const CandidateSummary> candidates);

/// Each difference that keeps one run from going on as the other, as a phrase for the user.
std::vector<std::string> changes_between(const Identity& before, const Identity& now);

}  // namespace matchstick::detail
