#pragma once

#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// The indices of the training and validation rows, each in rising order.
struct Split {
  std::vector<Index> train;
  std::vector<Index> validation;
};

/// Holds out a seeded `share` of the rows. If `classes` has each row's class, every class gives its
/// own share, and keeps at least one row for training.
Split split_at_random(std::span<const Index> rows, std::span<const double> classes, double share,
                      std::uint64_t seed);

/// Holds out the last `share` of the rows.
Split split_in_order(std::span<const Index> rows, double share);

/// Deals the rows into seeded folds whose sizes differ by one at most, and returns each row's fold.
/// Each class is spread evenly. The only row of a class always trains, and its fold is -1.
std::vector<Index> folds_at_random(Index rows, std::span<const double> classes, Index folds,
                                   std::uint64_t seed);

/// Returns each row's fold, where a fold is a block of consecutive rows.
std::vector<Index> folds_in_order(Index rows, Index folds);

}  // namespace matchstick::detail
