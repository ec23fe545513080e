#pragma once

#include <algorithm>
#include <span>

#include "core/src/table/cells.hpp"
#include "core/src/table/records.hpp"

namespace matchstick::detail {

/// What a cell looks like in any dialect. An amount is a number with a currency or a known unit.
enum class CellType : std::uint8_t { gap, word, number, amount, date };

inline bool is_value(CellType type) { return type > CellType::word; }

/// The number of cells that covers most of the sample, and how many records have it.
std::pair<Index, Index> usual_size(std::span<const Record> sample);

/// What the rows of a table look like, judged from the first records of its file. The rules for
/// titles, headers, units and footers all ask how a record compares with that.
class BodyProfile {
 public:
  /// How a record fills the value columns, which are those of numbers or dates.
  struct Fit {
    Index values = 0;
    Index misfits = 0;  ///< cells of another type, such as words
  };

  BodyProfile(std::vector<Record> sample, CellFormat format);

  const std::vector<Record>& sample() const { return sample_; }
  /// The number of columns, without any that are empty at the end of every row.
  Index width() const { return std::ssize(columns_); }
  bool has_value_columns() const { return std::ranges::any_of(columns_, is_value); }
  bool is_value_column(Index i) const { return i < width() && is_value(columns_[i]); }
  CellType type_of(std::string_view cell) const;
  bool is_misfit(const Record& record, Index i) const;
  Fit fit(const Record& record) const;
  bool has_row_size(const Record& record) const {
    return record.size() >= width() && record.filled() <= width();
  }
  /// Whether its cells reach beyond the middle of the table.
  bool is_wide(const Record& record) const { return 2 * record.filled() > width(); }
  /// Whether it is plainly a row: it has the size, fills most cells, and has a value where any
  /// belongs, or else only gaps.
  bool is_row(const Record& record) const;
  /// Whether cell `i` of any such row of the sample, other than `record`, passes the test.
  template <class Test>
  bool any_other_row(const Record& record, Index i, const Test& test) const {
    return std::ranges::any_of(rows_, [&](Index row) {
      return sample_[row].line != record.line && test(sample_[row][i]);
    });
  }
  /// Whether another row has the same text in cell `i`.
  bool recurs(const Record& record, Index i) const {
    return any_other_row(record, i, [&](std::string_view cell) { return cell == record[i]; });
  }
  /// Whether cell `i` has several words, and more than any row has there.
  bool is_prose(const Record& record, Index i) const;

 private:
  std::vector<Record> sample_;
  std::vector<Index> rows_;  ///< the indices of the records that are plainly rows
  CellFormat format_;
  std::vector<CellType> columns_;
};

}  // namespace matchstick::detail
