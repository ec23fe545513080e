#pragma once

// Judges whether a column is worth training on.

#include <optional>

#include "core/src/table/levels.hpp"

namespace matchstick::detail {

/// The most categories that a column gives inputs for, and the most classes.
inline constexpr Index max_categories = 10'000;

/// The values of the rows that have one.
std::vector<double> present_values(const Table& table, Index column, std::span<const Index> rows);

/// Whether some levels are common enough to learn from, even if most of the others occur once.
bool has_common_levels(const Levels& levels);

/// The reason why a table's column would teach a network nothing, such as "an id", if there is one.
std::optional<std::string> why_useless(const Table& table, Index column,
                                       std::span<const Index> rows);

}  // namespace matchstick::detail
