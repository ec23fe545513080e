#pragma once

#include "core/src/table/table.hpp"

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

/// Deals so many rows into seeded folds, whose sizes differ by one at most, and gives each row's.
/// Each class is spread evenly, and the only row of a class is in none, which is -1.
std::vector<Index> folds_at_random(Index rows, std::span<const double> classes, Index folds,
                                   std::uint64_t seed);

/// Each fold is a stretch of the rows.
std::vector<Index> folds_in_order(Index rows, Index folds);

}  // namespace matchstick::detail
