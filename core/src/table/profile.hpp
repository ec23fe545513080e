#pragma once

// What a column holds, as training and `inspect` both judge it.

#include <optional>

#include "core/src/table/levels.hpp"

namespace matchstick::detail {

/// Of a column that `data.categorical` names, and of a classifier's target.
inline constexpr Index max_categories = 10'000;

/// The values of the rows that have one.
std::vector<double> present_values(const Table& table, Index column, std::span<const Index> rows);

/// The rows of each level.
std::vector<Index> level_counts(const Levels& levels);

/// Whether most rows have a level to themselves, and there are enough of them to tell.
bool hardly_repeats(const Levels& levels);

/// Why a text file's column would teach a network nothing, such as "an id", judged on `rows`.
std::optional<std::string> why_useless(const Table& table, Index column,
                                       std::span<const Index> rows);

}  // namespace matchstick::detail
