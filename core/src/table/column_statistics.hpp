#pragma once

#include "core/src/table/cells.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// Tells a column's kind from its cells. A column of numbers with a few faults stays one of
/// numbers, so that the faults become errors and not categories.
class ColumnStatistics {
 public:
  explicit ColumnStatistics(const CellFormat& format) : format_(format) {}

  /// Takes each distinct cell once, with the number of its rows. Gaps don't count.
  void add(std::string_view cell, Index rows);
  /// Absent if there were no cells.
  std::optional<Kind> kind() const;

 private:
  const CellFormat& format_;
  Index rows_ = 0;
  Index number_rows_ = 0;
  Index numbers_ = 0;  ///< these four count distinct cells
  Index near_numbers_ = 0;
  Index dates_ = 0;
  Index words_ = 0;
  bool text_recurs_ = true;
};

}  // namespace matchstick::detail
