#pragma once

#include "core/src/data/table.hpp"

namespace matchstick::detail {

/// Row numbers, each list in rising order.
struct Split {
  std::vector<Index> train;
  std::vector<Index> validation;
};

/// Holds out a seeded `share` of the rows. If each has one of `classes`, each class gives its own
/// share, and keeps at least one row for training.
Split split_at_random(std::span<const Index> rows, std::span<const double> classes, double share,
                      std::uint64_t seed);

/// Holds out the last `share` of the rows.
Split split_in_order(std::span<const Index> rows, double share);

}  // namespace matchstick::detail
