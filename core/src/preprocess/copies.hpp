#pragma once

// Finds rows that are copies of others, as after oversampling, or when a file was appended twice.
// A copy that validates its original would flatter the scores, and reward learning by heart.

#include <matchstick/kernels/stream.hpp>

#include "core/src/table/table.hpp"

namespace matchstick::detail {

struct Copies {
  /// For each row, the place of the first one with the same inputs. It is empty if no row is a
  /// copy.
  std::vector<std::int32_t> originals;
  Index count = 0;  ///< The rows that repeat an earlier one.
  /// The mean, over the rows, of how often each occurs. Chance's share of a statistic grows by
  /// this.
  double repetition = 1;
};

/// Rows with the same inputs count as copies only in a table where chance can't explain them. Its
/// columns must vary too much to coincide, and such rows must nearly always share their targets.
Copies find_copies(const Samples& samples, std::span<const Index> rows, Threads threads);

}  // namespace matchstick::detail
