#pragma once

// What the first rows of a text file say of its layout.

#include <span>

#include "core/src/table/cells.hpp"
#include "core/src/table/records.hpp"

namespace matchstick::detail {

struct TableLayout {
  Dialect dialect;  ///< with nothing absent
  CellFormat format;
  bool decimal_is_known = false;   ///< or else it is taken to be a point
  std::vector<std::string> names;  ///< from the header, or else the positions
  /// Empty columns after those. Without a header, they may be gaps or trailing separators.
  Index spare_columns = 0;
  std::vector<Record> sample;  ///< the first rows of data
};

/// Fills in what `dialect` leaves open, or throws if that would be a guess. A first row that has
/// all the `expected_names` is a header.
TableLayout detect_layout(Lines& lines, Dialect dialect,
                          std::span<const std::string> expected_names);

/// The decimal mark that the numbers show, if they do: 1,5 and 1.234,5 do, but 1,234 doesn't.
/// Throws if only such a doubtful number has one.
std::optional<char> find_decimal(std::span<const Record> sample, char delimiter,
                                 const std::string& source);

/// Such as "semicolons, decimal commas, a header".
std::string describe(const Dialect& dialect);

/// The advice to add `line` to the lines that are skipped.
std::string advice_to_skip(const Dialect& dialect, Index line);

}  // namespace matchstick::detail
