#pragma once

// Target encoding. A value's *effect* is how far the targets of its rows lie from what one would
// expect without it, shrunk towards 0 if it has few rows.

#include "core/src/preprocess/target_signal.hpp"

namespace matchstick::detail {

/// A training row's effects come from the rows of the other folds, never from its own target.
inline constexpr Index effect_folds = 5;

/// Each matrix has a column for each number of the signal, and holds inputs for the network.
struct FittedEffects {
  std::vector<float> of_places;  ///< From all the rows. It is empty if the effects predict nothing.
  std::vector<float> of_rows;    ///< From the other folds.
  double explained = 0;          ///< The sum of the signal's squares that they explain.
};

/// Fits the effects of a column's categories or, if it has `numbers`, of these rising values. The
/// effect of a number is what it adds to the column's trend, as that of a price or a code may.
FittedEffects fit_effects(const GroupedRows& column, std::span<const double> numbers,
                          const TargetSignal& signal, std::span<const Index> folds,
                          double threshold);

/// Whether effects were fitted on some of the rows that they are now given for. They are shrunk so
/// that new rows' targets match them on average, while the targets that they came from overshoot.
bool have_seen_targets(std::span<const float> of_rows, const TargetSignal& signal);

}  // namespace matchstick::detail
