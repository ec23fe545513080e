#pragma once

#include "core/src/table/body_profile.hpp"
#include "core/src/table/notation.hpp"
#include "core/src/table/skipped_lines.hpp"

namespace matchstick::detail {

/// What the first lines of a text file say about the table in it.
struct TableLayout {
  std::string source;
  Dialect dialect;  ///< with everything filled in but the order of dates
  CellFormat format;
  BodyProfile body;
  Index lines_above = 0;           ///< the lines above the first row
  SkippedLines skipped;            ///< those of them that the rules passed over
  std::vector<Record> headings;    ///< those of them that a report may repeat on each page
  std::vector<std::string> names;  ///< from the header, or else the positions
  std::vector<std::string> repeated_names;
  bool has_row_names = false;
  /// The empty columns after the named ones. Without a header, they may be gaps or trailing
  /// separators.
  Index spare_columns = 0;
  std::vector<Record> sample;     ///< the first rows
  bool decimal_is_known = false;  ///< or else it is taken to be a point

  /// Sets the decimal mark, if it is known. Only then may numbers have thousands separators.
  void take_decimal(std::optional<char> decimal);
};

/// Fills in what `dialect` leaves open, or throws if that would be a guess. A record with all the
/// `expected_names` is a header.
TableLayout detect_layout(Lines& lines, Dialect dialect,
                          std::span<const std::string> expected_names, const Notation& trained);

}  // namespace matchstick::detail
