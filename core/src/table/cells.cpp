#include "core/src/table/cells.hpp"

#include <algorithm>
#include <cmath>

namespace matchstick::detail {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<double> marked_number(std::string_view cell, char decimal, bool grouping) {
  if (decimal == '.') {
    if (const std::optional<double> value = number_in(cell); value || !grouping) return value;
  }
  std::string plain = take_prefix(cell, {"-"}) ? "-" : "";
  const std::string_view first = take_digits(cell);
  plain += first;
  if (grouping && !first.empty() && first.size() <= 3 && first[0] != '0') {
    while (take_prefix(cell, {decimal == '.' ? "," : ".", " ", "'", "’", "\u00a0", "\u202f"})) {
      const std::string_view group = take_digits(cell);
      const bool is_lakh =
          decimal == '.' && group.size() == 2 && cell.starts_with(',');  // 1,23,456
      if (group.size() != 3 && !is_lakh) return {};
      plain += group;
    }
  }
  if (decimal != '.' && cell.find('.') != std::string_view::npos) return {};
  if (plain.empty() && !cell.starts_with(decimal) && !cell.starts_with('+')) return {};
  plain += cell;
  std::ranges::replace(plain, decimal, '.');
  return number_in(plain);
}

const std::vector<std::string>& usual_gap_marks() {
  static const std::vector<std::string> marks{
      "",     "NA",      "N/A",     "n/a",   "#N/A",  "NaN",    "nan",
      "NULL", "null",    "?",       "NaT",   "<NA>",  "-nan",   "\\N",
      "#NA",  "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return marks;
}

CellFormat::CellFormat(char decimal, bool grouping, std::vector<std::string> missing)
    : decimal_(decimal), grouping_(grouping), missing_(std::move(missing)) {
  for (const std::string& mark : missing_) {
    const std::optional<double> plain = number_in(mark);
    if (const auto value = plain ? plain : number(mark)) gap_numbers_.push_back(*value);
  }
  has_usual_marks_ = std::ranges::all_of(usual_gap_marks(), [&](const std::string& mark) {
    return mark.empty() || std::ranges::count(missing_, mark) > 0;
  });
}

bool CellFormat::is_gap(std::string_view cell) const {
  return cell.empty() || std::ranges::find(missing_, cell) != missing_.end() ||
         (!gap_numbers_.empty() &&
          std::ranges::count(gap_numbers_, number(cell).value_or(NAN)) > 0);
}

bool CellFormat::is_gap_among_values(std::string_view cell) const {
  constexpr std::string_view marks =
      " none na n/a n.a. n.a n.d. n/d nan -nan null (null) [null] <null> nil missing undefined "
      "(blank) "
      "- -- --- – — : . .. ... … * ** *** **** 1.#ind -1.#ind 1.#qnan -1.#qnan -nan(ind) #error! "
      "#spill! #calc! "
      "#nv #wert! #zahl! #bezug! #valeur! #¡div/0! #n/d 0000-00-00 ";
  if (is_gap(cell)) return true;
  if (!has_usual_marks_) return false;
  const bool is_sas_mark =
      cell.size() == 2 && cell[0] == '.' && (is_letter(cell[1]) || cell[1] == '_');
  return is_sas_mark || cell == "0000-00-00 00:00:00" || is_listed(cell, marks);
}

}  // namespace matchstick::detail
