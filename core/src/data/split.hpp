#pragma once

#include "core/src/data/table.hpp"

namespace matchstick::detail {

/// Row numbers, each list in rising order.
struct Split {
  std::vector<Index> train;
  std::vector<Index> validation;
};

/// Holds out a seeded `share` of the rows. With `stratify`, each label gives its own share, and
/// keeps at least one row for training.
Split split_rows(const Table& targets, double share, std::uint64_t seed, bool stratify);

}  // namespace matchstick::detail
