#pragma once

#include "core/internal/communicator.hpp"
#include "core/src/experiment/experiment.hpp"
#include "core/src/training/epochs.hpp"

namespace matchstick::detail {

struct TrainingResult {
  Summary summary;
  Index winner = 0;  ///< The index of the plan that the model comes from.
  ModelData model;
  std::vector<EpochReport> history;
  std::string report;  ///< The text of report.html, if it was asked for.
};

/// Trains an experiment's members, scores the model and writes the run folder. An experiment of one
/// member may bring its `learner`, which then ends with the best weights. On a worker, the result
/// is empty.
TrainingResult fit(const Experiment& experiment, Learner* learner, ExistingRun existing,
                   Callbacks& callbacks, Communicator& communicator, bool keeps_report);

}  // namespace matchstick::detail
