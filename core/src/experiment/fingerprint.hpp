#pragma once

#include "core/src/training/plan.hpp"

namespace matchstick::detail {

/// What an experiment trains on, and how. A checkpoint resumes only with a matching fingerprint.
struct Fingerprint {
  std::string config;
  std::map<std::string, std::string> checksums;  ///< Each key names what was summed.
};

/// In a sweep, `plans` has a plan for each candidate. Their data must still be on the CPU.
Fingerprint fingerprint_of(std::span<const Plan> plans,
                           std::span<const CandidateSummary> candidates);

/// Returns a phrase for the user about each difference that forbids a resume.
std::vector<std::string> changes_between(const Fingerprint& before, const Fingerprint& now);

}  // namespace matchstick::detail
