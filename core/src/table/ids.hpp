#pragma once

// Recognises the columns that identify a row, or something that several rows share.

#include "core/src/table/levels.hpp"

namespace matchstick::detail {

/// Whether a column of numbers only labels the rows. In a file that is sorted by its target, such a
/// column would give the target away.
bool is_row_label(const Table& table, Index column);

/// Whether a column looks like an id, such as a customer's, that many rows share with another.
bool is_repeated_id(const Table& table, Index column, std::span<const Index> rows);

}  // namespace matchstick::detail
