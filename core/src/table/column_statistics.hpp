#pragma once

#include <map>

#include "core/src/table/amounts.hpp"
#include "core/src/table/cells.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// Tells a column's kind and unit from its cells. A column of numbers with a few faults stays one
/// of numbers, so that the faults become errors and not categories.
class ColumnStatistics {
 public:
  explicit ColumnStatistics(const CellFormat& format) : format_(format) {}

  /// Takes each distinct cell once, with the number of its rows. Gaps don't count.
  void add(std::string_view cell, Index rows);
  /// Absent if there were only gaps.
  std::optional<Kind> kind() const;
  /// Whether it is sure to be text, given that the column has so many distinct cells and rows.
  bool is_surely_text(Index all_cells, Index all_rows) const {
    return 2 * words_ > all_cells && 20 * word_rows_ >= all_rows;
  }
  /// An amount with the unit that most rows have, unless more have none.
  std::optional<Amount> usual_unit() const;
  /// Whether the cells could be a classifier's labels: a few whole numbers.
  bool has_few_whole_numbers() const { return are_whole_ && numbers_ <= 100; }
  /// Whether it has no numbers but 0 and 1.
  bool is_binary() const { return is_binary_ && units_.empty(); }
  /// Whether there are few enough distinct cells with a unit for them to be classes.
  bool has_few_amounts() const { return !units_.empty() && units_.begin()->second.cells <= 20; }

 private:
  struct UnitCount {
    UnitKind kind = UnitKind::none;
    Index cells = 0;
    Index rows = 0;
  };

  /// Whether the text beside some numbers is a unit, and not part of a code or an address.
  bool is_unit(const UnitCount& unit) const;

  const CellFormat& format_;
  Index rows_ = 0;
  Index number_rows_ = 0;
  Index zero_rows_ = 0;
  Index word_rows_ = 0;
  Index numbers_ = 0;  ///< this and the next three count distinct cells
  Index dates_ = 0;
  Index terse_dates_ = 0;
  Index words_ = 0;
  std::map<std::string, UnitCount> units_;
  bool others_recur_ = true;  ///< whether every cell that is no bare number has several rows
  bool are_whole_ = true;
  bool is_binary_ = true;
};

}  // namespace matchstick::detail
