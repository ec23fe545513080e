#include "core/src/table/date_column.hpp"

#include "core/src/support/text.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

DateColumn::DateColumn(std::optional<DateOrder> given, const ColumnNotation* trained)
    : order_(given), reason_("data.date_order"), may_be_year_first_(!given) {
  if (trained == nullptr) return;
  trained_order_ = trained->date_order;
  is_time_of_day_ = trained->is_time_of_day;
  may_be_year_first_ = may_be_year_first_ && !trained_order_;
  if (given || trained_order_ != DateOrder::ymd) return;
  order_ = DateOrder::ymd;
  reason_ = "the training data";
}

std::optional<double> DateColumn::read(std::string_view cell, Index row) {
  const std::optional<Moment> moment =
      order_ ? parse_moment(cell, *order_) : read_with_open_order(cell, row);
  if (!moment) {
    if (!parse_moment(cell)) return {};
    if (!order_)
      reject(R"({} is a date only if its year is first; if so, set data.date_order to "ymd")",
             in_quotes(cell));
    reject(
        R"({} is not a date in the order "{}", which {} shows; correct it, or set data.date_order)",
        in_quotes(cell), name_of(*order_), reason_);
  }
  if (is_time_of_day_.value_or(moment->is_time_of_day) != moment->is_time_of_day) {
    reject("{} is {}", in_quotes(cell),
           moment->is_time_of_day ? "a time of day among dates" : "a date among times of day");
  }
  is_time_of_day_ = moment->is_time_of_day;
  if (moment->needs_order) {
    if (!needs_order_) first_cell_ = cell;
    needs_order_ = true;
    if (may_be_year_first_) check_year_is_last(cell, *moment);
  }
  return moment->days;
}

std::optional<Moment> DateColumn::read_with_open_order(std::string_view cell, Index row) {
  const std::optional<Moment> day_first = parse_moment(cell, DateOrder::dmy);
  if (day_first && !day_first->needs_order) return day_first;
  const std::optional<Moment> month_first = parse_moment(cell, DateOrder::mdy);
  if (day_first && month_first) {
    if (day_first->days != month_first->days) ambiguous_.emplace_back(row, month_first->days);
  } else if (day_first || month_first) {
    order_ = day_first ? DateOrder::dmy : DateOrder::mdy;
    reason_ = "the earlier " + in_quotes(cell);
  }
  return day_first ? day_first : month_first;
}

void DateColumn::check_year_is_last(std::string_view cell, const Moment& moment) {
  const std::optional<Moment> year_first = parse_moment(cell, DateOrder::ymd);
  may_be_year_first_ = year_first.has_value();
  if (!year_first) return;
  as_year_first_.add(year_first->days);
  as_year_last_.add(moment.days);
}

void DateColumn::settle(std::optional<DateOrder> of_other_columns,
                        const std::function<void(Index, double)>& correct) {
  // Dates such as 24/01/15 are valid both ways, but as day first they scatter over many years.
  constexpr double five_years = 5 * 365;
  const double span = as_year_last_.high - as_year_last_.low;
  if (may_be_year_first_ && span > five_years &&
      span > 4 * (as_year_first_.high - as_year_first_.low)) {
    reject(
        R"(dates such as {} may have the year first or last; set data.date_order to "ymd", "dmy" or "mdy")",
        in_quotes(first_cell_));
  }
  if (!order_ && !ambiguous_.empty()) {
    const bool has_dots = first_cell_.find('.') <= 2;  // No country writes those month first.
    order_ = of_other_columns ? of_other_columns : trained_order_;
    reason_ = of_other_columns ? "another column"
              : order_         ? "the training data"
                               : "the use of dots";
    if (!order_ && has_dots) order_ = DateOrder::dmy;
    if (!order_) {
      reject(
          R"(dates such as {} may have the day or the month first, and none shows which; set data.date_order to "dmy" or "mdy")",
          in_quotes(first_cell_));
    }
  }
  for (const auto& [row, month_first] : ambiguous_) {
    if (order_ == DateOrder::mdy) correct(row, month_first);
  }
  ambiguous_.clear();
}

ColumnNotation DateColumn::notation() const {
  return {.date_order = needs_order_ ? order_ : std::nullopt,
          .is_time_of_day = is_time_of_day_.value_or(false)};
}

}  // namespace matchstick::detail
