#include "core/src/table/cells.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

constexpr std::string_view no_break_space = "\u00a0";
using Marks = std::initializer_list<std::string_view>;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Removes one of the marks from the front, if it is there.
bool take(std::string_view& text, Marks marks) {
  for (const std::string_view mark : marks) {
    if (!text.starts_with(mark)) continue;
    text.remove_prefix(mark.size());
    return true;
  }
  return false;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Removes a whole number from the front. It is NaN unless its digits and value are within bounds.
double take_whole(std::string_view& text, std::size_t min_digits, double most) {
  const std::string_view digits = take_digits(text);
  const double value = number_in(digits).value_or(NAN);
  return digits.size() >= min_digits && value <= most ? value : NAN;
}

std::string_view trimmed(std::string_view text, Marks front, Marks back) {
  while (take(text, front)) {
  }
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view mark : back) {
      if (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  }
  return text;
}

/// The seconds after midnight in UTC, or NaN.
double seconds_in(std::string_view text) {
  if (text.empty()) return 0;
  if (!take(text, {"T", " "})) return NAN;
  double seconds = 3600 * take_whole(text, 1, 24);
  seconds += take(text, {":"}) ? 60 * take_whole(text, 2, 59) : NAN;
  if (take(text, {":"})) seconds += take_whole(text, 2, 60);
  if (take(text, {"."})) seconds += number_in("." + std::string(take_digits(text))).value_or(NAN);
  const double direction = text.starts_with('+') ? -1 : 1;
  if (!take(text, {"Z", " UTC"}) && take(text, {"+", "-"})) {
    std::string_view hours = text.substr(0, 2);
    text.remove_prefix(hours.size());
    seconds += direction * 3600 * take_whole(hours, 2, 23);
    if (take(text, {":"}) || !text.empty()) seconds += direction * 60 * take_whole(text, 2, 59);
  }
  return text.empty() ? seconds : NAN;
}

}  // namespace

std::optional<double> date_in(std::string_view cell) {
  const double year = take_whole(cell, 4, 9999);
  const double month = take(cell, {"-", "/"}) ? take_whole(cell, 1, 12) : NAN;
  const double day = take(cell, {"-", "/"}) ? take_whole(cell, 1, 31) : NAN;
  const double seconds = seconds_in(cell);
  if (std::isnan(year + month + day + seconds)) return {};
  const auto date =
      std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return {};
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         seconds / 86'400;
}

std::string date_text(double days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(std::lround(std::floor(days))))};
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

bool resembles_number(std::string_view cell) {
  constexpr std::size_t longest_unit = 8;
  if (const std::size_t space = cell.rfind(' '); space != std::string_view::npos) {
    const std::string_view unit = cell.substr(space + 1);
    if (unit.size() <= longest_unit && std::ranges::none_of(unit, is_digit)) {
      cell = cell.substr(0, space);
    }
  }
  cell = trimmed(cell, {"$", "€", "£", "¥", "(", "-", "−", " "},
                 {"$", "€", "£", "%", ")", "-", no_break_space});
  return CellFormat('.', true).number(cell) ||
         (std::ranges::count(cell, '.') < 3 && CellFormat(',', true).number(cell));  // no address
}

bool resembles_date(std::string_view cell) {
  std::string shape;
  for (const char c : cell) {
    const char kind = is_digit(c) ? '9' : is_letter(c) ? 'a' : c;
    if (!shape.ends_with(kind)) shape += kind;
  }
  std::string_view rest = shape;
  return take(rest, {"9/9/9", "9.9.9", "9-9-9", "9 a 9", "9-a-9", "a 9, 9"}) &&
         (rest.empty() || rest.starts_with(" 9:9")) && cell.size() >= 6;
}

CellFormat::CellFormat(char decimal, bool grouping, std::vector<std::string> missing)
    : decimal_(decimal), grouping_(grouping), missing_(std::move(missing)) {
  for (const std::string& mark : missing_) {
    const std::optional<double> plain = number_in(mark);
    if (const auto value = plain ? plain : number(mark)) gap_numbers_.push_back(*value);
  }
}

std::optional<double> CellFormat::number(std::string_view cell) const {
  if (decimal_ == '.') {
    if (const std::optional<double> value = number_in(cell); value || !grouping_) return value;
  }
  std::string plain = take(cell, {"-"}) ? "-" : "";
  const std::string_view first = take_digits(cell);
  plain += first;
  if (grouping_ && !first.empty() && first.size() <= 3 && first[0] != '0') {
    while (take(cell, {decimal_ == '.' ? "," : ".", " ", "'", no_break_space, "\u202f"})) {
      const std::string_view group = take_digits(cell);
      if (group.size() != 3) return {};
      plain += group;
    }
  }
  if (decimal_ != '.' && cell.find('.') != std::string_view::npos) return {};
  plain += cell;
  std::ranges::replace(plain, decimal_, '.');
  return number_in(plain);
}

bool CellFormat::is_gap(std::string_view cell) const {
  return cell.empty() || std::ranges::count(missing_, cell) > 0 ||
         (!gap_numbers_.empty() &&
          std::ranges::count(gap_numbers_, number(cell).value_or(NAN)) > 0);
}

const std::vector<std::string>& usual_gap_marks() {
  static const std::vector<std::string> marks{"",    "NA",  "N/A",  "n/a",  "#N/A",
                                              "NaN", "nan", "NULL", "null", "?"};
  return marks;
}

}  // namespace matchstick::detail
