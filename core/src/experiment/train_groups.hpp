#pragma once

#include "core/src/experiment/groups.hpp"
#include "core/src/training/epochs.hpp"

namespace matchstick::detail {

/// Trains the groups in their order, several at once, on the caller's thread and on others. An
/// error halts `callbacks` and is not thrown. An experiment of one member may bring its `learner`.
void train_groups(const Experiment& experiment, std::span<const Group> groups, Learner* learner,
                  Callbacks& callbacks, ResultSink& results);

}  // namespace matchstick::detail
