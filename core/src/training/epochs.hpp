#pragma once

#include "core/src/experiment/ledger.hpp"
#include "core/src/training/learner.hpp"

namespace matchstick::detail {

/// Trains a learner's members from where the ledger has them, and hands each in when it has ended,
/// and all of them for checkpoints and before it lets `Halted` through.
void run_epochs(Learner& learner, Ledger& ledger);

}  // namespace matchstick::detail
