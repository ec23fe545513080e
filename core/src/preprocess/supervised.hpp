#pragma once

// Fits those parts of the columns' encoding that depend on the targets: steps, effects and weights.

#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// The training rows whose targets may shape the encoding.
struct SupervisingRows {
  const Samples& samples;
  std::span<const Index> rows;
  std::span<const Index> folds;  ///< Each of these rows' folds, of `effect_folds`.
  Threads threads;
};

/// Gives the preprocessor's inputs their steps, effects and weights, and returns the effects with
/// which the rows themselves must be encoded.
OutOfFoldEffects supervise_inputs(Preprocessor& preprocessor, const SupervisingRows& training);

/// Says which columns got effects, and which lost one-hot inputs.
void note_supervision(const std::vector<Input>& inputs, std::vector<std::string>& notes);

/// Returns those effects for a model that is trained further. A column has them only if its own
/// effects came from some of these rows, which would otherwise be shown their own targets.
OutOfFoldEffects repeat_supervision(const Preprocessor& preprocessor,
                                    const SupervisingRows& training);

}  // namespace matchstick::detail
