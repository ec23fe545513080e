#pragma once

// How the processes of a job train one experiment. The root sends its checkpoint to each worker.
// Every rank then trains its own groups, and the workers send their members' states to the root.
// If training halts on any rank, it halts on all of them, and the root saves what they have done.

#include "core/internal/communicator.hpp"
#include "core/src/experiment/result_collector.hpp"

namespace matchstick::detail {

/// Trains the root's groups, and collects the results of every rank. If training halts, it saves a
/// checkpoint and throws the cause. `learner` is as for `train_groups`.
void train_as_root(const Experiment& experiment, Learner* learner, Callbacks& callbacks,
                   ResultCollector& results, Communicator& communicator);

/// Trains a worker's groups. It throws if this rank's config or data differ from the root's.
void train_as_worker(const Experiment& experiment, Learner* learner, Callbacks& callbacks,
                     Communicator& communicator);

}  // namespace matchstick::detail
