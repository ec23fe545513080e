#pragma once

// What a model remembers of how its training file was written, so that it reads an ambiguous later
// file or cell the same way.

#include <map>
#include <optional>
#include <string>

#include "core/src/config/dialect.hpp"

namespace matchstick::detail {

struct Amount;

struct ColumnNotation {
  std::string unit;  ///< its currency or unit, if it has one
  std::optional<DateOrder> date_order;
  bool is_time_of_day = false;

  bool operator==(const ColumnNotation&) const = default;
  /// Whether a later amount is on the scale that training used. If training had no unit, a currency
  /// or a known unit is, but not one such as % or k, which may stand for a factor.
  bool accepts(const Amount& amount) const;
};

struct Notation {
  std::optional<std::string> encoding;  ///< absent for UTF-8
  std::optional<char> decimal;          ///< absent if no number had a decimal or thousands mark
  bool repeats_names = false;           ///< whether the header had a name more than once
  std::map<std::string, ColumnNotation> columns;  ///< by name, and only those that aren't plain

  bool operator==(const Notation&) const = default;
  const ColumnNotation& of(const std::string& column) const;
  /// Reads one cell as a file with only that cell would be read. Absent if it is not a number in
  /// the column's unit, or not a date, or if it stays ambiguous.
  std::optional<double> number(std::string_view cell, const std::string& column) const;
  std::optional<double> date(std::string_view cell, const std::string& column) const;
};

}  // namespace matchstick::detail
