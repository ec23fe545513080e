#pragma once

// How a file spells plain numbers and gaps. Nothing here depends on the locale.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/src/support/text.hpp"
#include "core/src/table/dates.hpp"

namespace matchstick::detail {

/// The number that a cell spells with this decimal mark. With `grouping`, its thousands may be set
/// apart by spaces, apostrophes or the other mark.
std::optional<double> marked_number(std::string_view cell, char decimal, bool grouping = true);

/// The marks of a gap, unless `data.missing` gives others.
const std::vector<std::string>& usual_gap_marks();

/// The decimal mark and the gap marks of one file.
class CellFormat {
 public:
  CellFormat(char decimal, bool grouping, std::vector<std::string> missing = {});

  char decimal() const { return decimal_; }
  std::optional<double> number(std::string_view cell) const {
    return marked_number(cell, decimal_, grouping_);
  }
  /// Whether a cell is empty, or is one of the marks as text or as a number.
  bool is_gap(std::string_view cell) const;
  /// Whether the marks include the usual ones, so that the user hasn't chosen marks of their own.
  bool has_usual_marks() const { return has_usual_marks_; }
  /// Among numbers and dates, the usual marks also include some that could be categories among
  /// text, such as "None" and "-".
  bool is_gap_among_values(std::string_view cell) const;
  /// The marks that are numbers.
  const std::vector<double>& gap_numbers() const { return gap_numbers_; }

 private:
  char decimal_;
  bool grouping_;
  std::vector<std::string> missing_;
  std::vector<double> gap_numbers_;
  bool has_usual_marks_ = false;
};

}  // namespace matchstick::detail
