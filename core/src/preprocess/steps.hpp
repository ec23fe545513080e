#pragma once

#include "core/src/preprocess/target_signal.hpp"

namespace matchstick::detail {

/// The places along a column of numbers at which the targets change.
struct Steps {
  std::vector<Index>
      places;            ///< Each step rises from the place before this one. The largest is first.
  double explained = 0;  ///< The sum of the signal's squares that they explain.
};

/// Grows a decision tree on one column, with up to `most` splits, each of whose chi-squared
/// statistics is above the threshold. It also counts what the column's gaps explain.
Steps find_steps(const GroupedRows& column, const TargetSignal& signal, double threshold,
                 Index most);

}  // namespace matchstick::detail
