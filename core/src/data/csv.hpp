#pragma once

#include <optional>

#include "core/src/data/table.hpp"

namespace matchstick::detail {

struct CsvOptions {
  /// If absent, a first line of numbers is data and one of names is a header.
  std::optional<bool> header;
  /// Whether a first line that mixes the two is a header. Otherwise it is an error.
  bool expects_names = false;
};

/// Reads comma-separated numbers. Any other cell is an error that gives its line and column.
Table parse_csv(std::string_view text, std::string source, const CsvOptions& options);

/// Text as one CSV field, in a form that a spreadsheet won't run as a formula.
std::string csv_field(std::string_view text);

}  // namespace matchstick::detail
