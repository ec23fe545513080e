#include "core/src/table/column_statistics.hpp"

namespace matchstick::detail {

void ColumnStatistics::add(std::string_view cell, Index rows) {
  if (format_.is_gap(cell)) return;
  rows_ += rows;
  if (format_.number(cell)) {
    ++numbers_;
    number_rows_ += rows;
    return;
  }
  ++(date_in(cell) ? dates_ : resembles_number(cell) ? near_numbers_ : words_);
  text_recurs_ = text_recurs_ && rows > 1;
}

std::optional<Kind> ColumnStatistics::kind() const {
  if (rows_ == 0) return std::nullopt;
  const Index numeric = numbers_ + near_numbers_;
  const Index text = words_ + dates_;
  if (dates_ > numeric + words_) return Kind::date;
  if (20 * (rows_ - number_rows_) < rows_) return Kind::number;
  const bool scale = numeric + text <= 10 && text_recurs_;  // such as 0, 1, 2, 3+
  const bool codes = text > 20 && 5 * text > numeric;       // such as 17599, A/5 21171
  return numeric >= text && !scale && !codes ? Kind::number : Kind::text;
}

}  // namespace matchstick::detail
