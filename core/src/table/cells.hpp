#pragma once

// What one cell of a table says. Nothing here depends on the locale.

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace matchstick::detail {

/// The finite number that the whole of a cell spells, with a decimal point.
inline std::optional<double> number_in(std::string_view cell) {
  if (cell.size() <= 4 && !cell.empty()) {  // codes and pixels, in a fraction of from_chars's time
    unsigned whole = 0;
    bool digits = true;
    for (const char c : cell) {
      digits = digits && c >= '0' && c <= '9';
      whole = 10 * whole + (c - '0');
    }
    if (digits) return whole;
  }
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc() || end != cell.data() + cell.size() || !std::isfinite(value)) return {};
  return value;
}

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

/// The shortest text of a number.
std::string number_text(double value);
/// Text without the spaces and tabs round it.
std::string_view unpadded(std::string_view text);
/// Text in NFC, without padding.
std::string normalized(std::string_view text);
/// What column names are compared by: normalized, in one case.
std::string name_key(std::string_view name);
/// What categories and labels are compared by: normalized, with 1.0 as 1, and TRUE as true.
std::string category_key(std::string_view text);

/// Two of the texts that differ only in case, in their letters' width or by a full stop, if any do.
std::optional<std::string> look_alikes(const std::vector<std::string>& texts);

/// Users' text for a message: in quotes, cut if it is long, and with control characters escaped.
std::string in_quotes(std::string_view text);
/// Items with commas between them, cut after the first few.
std::string brief_list(std::vector<std::string> items);
/// Such as "1 row" or "2 rows".
std::string counted(std::ptrdiff_t count, std::string_view noun);

}  // namespace matchstick::detail
