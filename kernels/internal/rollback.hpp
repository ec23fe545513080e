#pragma once

// Undoes a training step whose result is not finite. The device decides, so the host never waits.

#include <matchstick/kernels/stream.hpp>

#include "kernels/internal/loss_scale.hpp"

namespace matchstick::detail {

/// An array that a step changes, and room for its values from before the step.
template <class T>
struct BackedUp {
  T* values;
  T* backup;
  Index count;  ///< It is 0 for an array that is not in use.
};

/// All of these lie on the stream's device.
struct Rollback {
  BackedUp<float> parameters;
  BackedUp<float> first_moments;
  BackedUp<float> second_moments;
  BackedUp<double> losses;
  float* verdict;  ///< Working space: 0 for a sound step, and otherwise NaN.
  double* undone;  ///< Two running counts: the steps that were undone, and their rows.
  GradientPeaks*
      peaks;  ///< A step that is undone clears them, so that it can't spoil the loss scale.
};

/// Call it before the step.
void back_up(Stream& stream, const Rollback& state);

/// Call it after a step on so many rows. A parameter or a first moment whose square overflows
/// counts as not finite, since no later step could use it.
void undo_unless_finite(Stream& stream, const Rollback& state, Index rows);

}  // namespace matchstick::detail
