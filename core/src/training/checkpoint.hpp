#pragma once

#include "core/src/training/identity.hpp"

namespace matchstick::detail {

/// How far a run has come.
struct Position {
  Index epochs = 0;     ///< that are finished
  Index rows = 0;       ///< of the next one that have been trained on
  double loss_sum = 0;  ///< of those rows
  Index best_epoch = 0;
  std::optional<double> best_loss;  ///< on the validation rows
  double seconds = 0;
  std::string history;     ///< the lines of `history.jsonl`
  bool published = false;  ///< whether the run ended here, and wrote its other files
};

/// The network's and the optimizer's tensors.
struct LearnerState {
  Index steps = 0;
  Weights weights;
  Weights first_moments;
  Weights second_moments;  ///< empty for SGD
};

/// All that an exact resume needs. The shuffles and dropout masks follow from the seed and the
/// step.
struct Checkpoint {
  Identity identity;
  Position position;
  LearnerState learner;
  Weights best;  ///< the best epoch's; empty before the first has ended
};

std::string checkpoint_bytes(Checkpoint checkpoint);

/// Throws if the file is damaged, or is that of another run, and then says what has changed.
Checkpoint load_checkpoint(const std::filesystem::path& file, const Identity& identity,
                           const Architecture& architecture);

}  // namespace matchstick::detail
