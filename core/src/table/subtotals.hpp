#pragma once

#include "core/src/table/column_builder.hpp"
#include "core/src/table/layout.hpp"

namespace matchstick::detail {

/// Finds the rows of totals that are not at a table's end: those below each group of rows, as a
/// spreadsheet's subtotals are, and one above all the rows. Both need a label and the right sums.
class Subtotals {
 public:
  /// The layout must outlive it.
  explicit Subtotals(const TableLayout& layout) : layout_(layout) {}

  /// Whether a record sums up the latest of the `rows` that `columns` have read. It must be asked
  /// about every record, in order.
  bool is_subtotal(const Record& record, std::span<const ColumnBuilder> columns, Index rows);
  /// Throws if the first row sums up all the others, which shows only when they have been read.
  void check_first_row(std::span<const ColumnBuilder> columns, Index rows) const;

 private:
  /// How many rows had been read at some point, and each column's sum over them.
  struct Mark {
    Index rows = 0;
    std::vector<double> sums;
  };

  const TableLayout& layout_;
  std::vector<Mark> group_starts_;
  std::optional<Record> labelled_first_row_;
  Index false_alarms_ = 0;
};

}  // namespace matchstick::detail
