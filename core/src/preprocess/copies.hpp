#pragma once

// Finds rows that are copies of others, as after oversampling, or when a file was appended twice.
// A copy that validates its original would flatter the scores, and reward learning by heart.

#include <matchstick/kernels/stream.hpp>

#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// Returns, for each of the rows, the place among them of the first one with the same inputs, or
/// nothing if the table has no copies. `classes` has each row's class, or is empty.
///
/// Real tables repeat some rows too, and so will the rows to predict. So repeats count as copies
/// only if they make up most of a class or of the table, are far more than chance would give, and
/// nearly always share their targets.
std::vector<std::int32_t> find_originals(const Samples& samples, std::span<const Index> rows,
                                         std::span<const double> classes, Threads threads);

}  // namespace matchstick::detail
