#pragma once

#include "core/src/table/column_builder.hpp"

namespace matchstick::detail {

/// A cell's number, which is 0 if it has none, and how far rounding to its digits may have moved
/// it.
struct WrittenNumber {
  WrittenNumber(std::string_view cell, const CellFormat& format);
  /// It also allows for the rounding of the numbers that `exact` was computed from.
  bool is_near(double exact) const;

  double value = 0;
  double rounding = 0;
};

/// Whether one of a table's last records sums up the rows that `columns` have read. Throws if its
/// label says so but its numbers don't.
bool is_summary_row(const Record& record, std::span<const ColumnBuilder> columns, Index rows,
                    const TableLayout& layout);

}  // namespace matchstick::detail
