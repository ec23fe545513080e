#pragma once

#include <atomic>

#include "core/src/training/learner.hpp"

namespace matchstick::detail {

/// How a program follows a run, and ends it early.
struct Observers {
  std::vector<std::function<void(const EpochReport&)>> after_epoch;
  std::vector<std::function<void(double)>> within_epoch;
  std::atomic<bool> stop_asked = false;
};

/// Runs the plan's epochs, keeps its run folder, and leaves the best weights in the learner.
/// `identity` matters only if there is a folder.
Summary fit(const Plan& plan, Learner& learner, const Identity& identity, ExistingRun existing,
            const Observers& observers);

}  // namespace matchstick::detail
