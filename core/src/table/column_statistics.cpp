#include "core/src/table/column_statistics.hpp"

#include <cmath>

namespace matchstick::detail {

void ColumnStatistics::add(std::string_view cell, Index rows) {
  constexpr std::size_t max_units = 100;
  const std::optional<double> plain = number_in(cell);
  if (plain ? format_.is_gap(cell) : format_.is_gap_among_values(cell)) return;
  rows_ += rows;
  const std::optional<Moment> moment = plain ? std::nullopt : parse_moment(cell);
  const std::optional<Amount> amount = plain || moment ? std::nullopt : split_amount(cell);
  const bool is_bare = plain || (amount && amount->unit.empty());
  const std::optional<double> value =
      is_bare ? format_.number(amount ? amount->digits : cell) : std::nullopt;
  are_whole_ = are_whole_ && value && *value == std::trunc(*value);
  others_recur_ = others_recur_ && (value || rows > 1);
  if (is_bare) {
    ++numbers_;
    is_binary_ = is_binary_ && (value == 0 || value == 1);
    number_rows_ += value ? rows : 0;
    zero_rows_ += value == 0 ? rows : 0;
  } else if (moment) {
    ++dates_;
    terse_dates_ += moment->is_terse ? 1 : 0;
  } else if (amount && (units_.size() < max_units || units_.contains(amount->unit))) {
    UnitCount& count = units_[amount->unit];
    count = {amount->kind, count.cells + 1, count.rows + rows};
  } else {
    ++words_;
    word_rows_ += rows;
  }
}

bool ColumnStatistics::is_unit(const UnitCount& unit) const {
  if (unit.kind == UnitKind::word) return units_.size() <= (unit.cells >= 5 ? 8 : 3);
  if (unit.kind != UnitKind::letters) return true;
  return units_.size() == 1 && unit.cells >= 5 && number_rows_ == zero_rows_;
}

std::optional<Kind> ColumnStatistics::kind() const {
  if (rows_ == 0) return std::nullopt;
  Index numeric = numbers_;
  Index text = words_ + dates_;
  bool has_word_units = false;
  for (const auto& [name, unit] : units_) {
    (is_unit(unit) ? numeric : text) += unit.cells;
    has_word_units = has_word_units || unit.kind == UnitKind::word;
  }
  const Index cells = numeric + text;
  // Codes such as 2019-12, 2019-13 or 23:15, 31:40 are only partly dates.
  const bool are_dates = 2 * terse_dates_ > dates_ ? 20 * dates_ >= 19 * cells : 2 * dates_ > cells;
  if (are_dates) return Kind::date;
  if (20 * (rows_ - number_rows_) < rows_) return Kind::number;

  const bool has_one_word_unit = units_.size() == 1 && number_rows_ == zero_rows_;
  const bool all_are_amounts = text == 0 && (!has_word_units || has_one_word_unit);
  // A scale is such as 0, 1, 2, 3+, and codes are such as 17599, A/5 21171.
  const bool is_scale = cells <= (numbers_ > 0 ? 10 : 20) && others_recur_ && !all_are_amounts;
  const bool are_codes = text > 20 && 5 * text > numeric;
  return numeric >= text && !is_scale && !are_codes ? Kind::number : Kind::text;
}

std::optional<Amount> ColumnStatistics::usual_unit() const {
  std::optional<Amount> usual;
  Index most = number_rows_ - zero_rows_;
  for (const auto& [name, unit] : units_) {
    if (unit.rows <= most || !is_unit(unit)) continue;
    most = unit.rows;
    usual = Amount{.unit = name, .kind = unit.kind};
  }
  return usual;
}

}  // namespace matchstick::detail
