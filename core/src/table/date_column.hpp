#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "core/src/table/dates.hpp"
#include "core/src/table/notation.hpp"

namespace matchstick::detail {

/// Reads one column's dates, and settles over all of them whether the day or the month is first.
class DateColumn {
 public:
  /// `given` is `data.date_order`. `trained` is null unless there is a model.
  DateColumn(std::optional<DateOrder> given, const ColumnNotation* trained);

  /// A cell's value, which `settle` may yet correct. Absent if the cell is no date. Throws if it
  /// doesn't go with the earlier cells.
  std::optional<double> read(std::string_view cell, Index row);
  /// The order that was given, or that the cells have shown.
  std::optional<DateOrder> order() const { return order_; }
  /// Corrects the ambiguous rows. Unless the column shows its order, it takes that of the file's
  /// other dates, or else that of training, or else throws.
  void settle(std::optional<DateOrder> of_other_columns,
              const std::function<void(Index, double)>& correct);
  ColumnNotation notation() const;

 private:
  /// The least and the greatest of some values.
  struct Range {
    double low = INFINITY;
    double high = -INFINITY;

    void add(double value) { *this = {std::min(low, value), std::max(high, value)}; }
  };

  std::optional<Moment> read_with_open_order(std::string_view cell, Index row);
  void check_year_is_last(std::string_view cell, const Moment& moment);

  std::optional<DateOrder> order_;
  std::optional<DateOrder> trained_order_;
  std::optional<bool> is_time_of_day_;
  std::string reason_;  ///< why the order is as it is, for messages
  bool needs_order_ = false;
  std::vector<std::pair<Index, double>> ambiguous_;  ///< rows, with their values if month first
  std::string first_cell_;                           ///< the first that needed an order
  bool may_be_year_first_ = false;
  Range as_year_first_;
  Range as_year_last_;
};

}  // namespace matchstick::detail
