#include "core/src/table/notation.hpp"

#include "core/src/table/amounts.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {

bool ColumnNotation::accepts(const Amount& amount) const {
  if (amount.unit.empty() || amount.unit == unit) return true;
  return unit.empty() && (amount.kind == UnitKind::currency ||
                          (amount.kind == UnitKind::known && amount.unit.size() > 1));
}

const ColumnNotation& Notation::of(const std::string& column) const {
  static const ColumnNotation plain;
  const auto entry = columns.find(column);
  return entry != columns.end() ? entry->second : plain;
}

std::optional<double> Notation::number(std::string_view cell, const std::string& column) const {
  if (const std::optional<double> plain = decimal == ',' ? std::nullopt : number_in(cell))
    return plain;
  const std::optional<Amount> amount = split_amount(cell);
  if (!amount) return number_in(cell);
  if (!of(column).accepts(*amount)) return {};
  const std::optional<double> by_point = marked_number(amount->digits, '.');
  const std::optional<double> by_comma = marked_number(amount->digits, ',');
  if (!by_point || !by_comma) return amount->with_sign(by_point ? by_point : by_comma);
  if (decimal) return amount->with_sign(decimal == ',' ? by_comma : by_point);
  return amount->with_sign(by_point == by_comma ? by_point : number_in(amount->digits));
}

std::optional<double> Notation::date(std::string_view cell, const std::string& column) const {
  const ColumnNotation& trained = of(column);
  const std::optional<Moment> moment =
      parse_moment(cell, trained.date_order.value_or(DateOrder::dmy));
  if (moment && moment->is_time_of_day != trained.is_time_of_day) return {};
  if (moment && (trained.date_order || !moment->needs_order)) return moment->days;
  return trained.is_time_of_day ? std::nullopt : date_in(cell);
}

}  // namespace matchstick::detail
