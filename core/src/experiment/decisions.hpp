#pragma once

// The keys that say what the validation rows decide: `training.metric` and `model.threshold`.

#include "core/src/training/plan.hpp"

namespace matchstick::detail {

/// Checks both keys against the plan's task and data, and gives its preprocessor the threshold.
void plan_decisions(Plan& plan);

/// Returns the name of the score that ranks a sweep. Unless the config asks for it, that is not the
/// loss, which depends on the settings that are being compared.
std::string ranking_metric(const Plan& plan);

}  // namespace matchstick::detail
