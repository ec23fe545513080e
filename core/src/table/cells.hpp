#pragma once

// What one cell of a table says. Nothing here depends on the locale.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/src/support/text.hpp"

namespace matchstick::detail {

/// Days since 1970, of 2024-01-31 or 2024/01/31, with or without a time such as T09:30:15.5+01:00.
std::optional<double> date_in(std::string_view cell);
/// The day of such a number, as 2024-01-31.
std::string date_text(double days);

/// Whether a cell is a number in any style, or one with a unit, a currency or an accountant's sign.
bool resembles_number(std::string_view cell);
/// Whether a cell is a date that doesn't start with its year, such as 01/02/2024 or 31 Jan 2024.
bool resembles_date(std::string_view cell);

/// How one file spells numbers and gaps.
class CellFormat {
 public:
  /// With `grouping`, thousands may be set apart by spaces, apostrophes or the other mark.
  CellFormat(char decimal, bool grouping, std::vector<std::string> missing = {});

  std::optional<double> number(std::string_view cell) const;
  /// Whether a cell is empty, or one of the marks, as text or as a number.
  bool is_gap(std::string_view cell) const;
  /// The marks that are numbers.
  const std::vector<double>& gap_numbers() const { return gap_numbers_; }

 private:
  char decimal_;
  bool grouping_;
  std::vector<std::string> missing_;
  std::vector<double> gap_numbers_;
};

/// The marks of a gap unless `data.missing` gives others.
const std::vector<std::string>& usual_gap_marks();

}  // namespace matchstick::detail
