#pragma once

#include "core/src/training/epochs.hpp"

namespace matchstick::detail {

struct Fitted {
  Summary summary;
  Index winner = 0;  ///< among the run's plans
  ModelData model;
};

/// Trains all of a run's members, and keeps its folder. A run of one member may bring its
/// `learner`. On any rank but the first, the result is empty.
Fitted fit(const Run& run, Learner* learner, ExistingRun existing, const Observers& observers);

}  // namespace matchstick::detail
