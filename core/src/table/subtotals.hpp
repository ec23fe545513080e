#pragma once

#include "core/src/table/column_builder.hpp"
#include "core/src/table/layout.hpp"

namespace matchstick::detail {

/// Finds the rows of totals that are not at a table's end: those below each group of rows, as a
/// spreadsheet's subtotals are, and those above a group or all the rows. Both need a label and the
/// right sums.
class Subtotals {
 public:
  /// The layout must outlive it.
  explicit Subtotals(const TableLayout& layout) : layout_(layout) {}

  /// Whether a record sums up the latest of the `rows` that `columns` have read. It must be asked
  /// about every record, in order. Like `finish`, it throws if an earlier row sums up those below
  /// it, which shows only when they have been read.
  bool is_subtotal(const Record& record, std::span<const ColumnBuilder> columns, Index rows);
  /// Ends the table.
  void finish(std::span<const ColumnBuilder> columns, Index rows) const;

 private:
  /// How many rows had been read at some point, and each column's sum over them.
  struct Mark {
    Index rows = 0;
    std::vector<double> sums;
  };

  /// A labelled record that was taken as a row, but may sum up those below it.
  struct Heading {
    Record record;
    Mark mark;
    Index fewest_sums;  ///< This many of its numbers must agree.
  };

  void check_heading(const std::optional<Heading>& heading, std::span<const ColumnBuilder> columns,
                     Index rows) const;

  const TableLayout& layout_;
  std::vector<Mark> group_starts_;
  std::optional<Heading> first_heading_;
  std::optional<Heading> latest_heading_;
  Index false_alarms_ = 0;
};

}  // namespace matchstick::detail
