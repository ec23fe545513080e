#pragma once

#include <optional>

#include "core/src/data/table.hpp"

namespace matchstick::detail {

struct CsvOptions {
  /// If absent, a first line of numbers is data and one of names is a header.
  std::optional<bool> header;
  /// Names that a header would have. A first line that has them all is a header even if they are
  /// numbers. Without any, a first line that mixes names and numbers is an error.
  std::vector<std::string> expected_names = {};
};

/// Reads comma-separated numbers. Any other cell is an error that gives its line and column.
Table parse_csv(std::string_view text, std::string source, const CsvOptions& options);

/// The number that the whole of a cell spells, if it is one.
std::optional<double> number_in(std::string_view cell);

/// Text as one CSV field, in a form that a spreadsheet won't run as a formula.
std::string csv_field(std::string_view text);

}  // namespace matchstick::detail
