#pragma once

#include <cmath>
#include <unordered_map>

#include "core/src/table/column_statistics.hpp"
#include "core/src/table/date_column.hpp"
#include "core/src/table/layout.hpp"
#include "core/src/table/request.hpp"

namespace matchstick::detail {

/// What a column's numbers come to, for telling a row of totals.
struct Tally {
  double sum = 0;
  Index count = 0;
  Index nonzero = 0;
};

/// Turns the cells of one column into typed values. Numbers and dates are read as they come. Text,
/// and a column whose first rows leave its kind open, is collected and judged at the end.
class ColumnBuilder {
 public:
  /// `sample` has the first rows. The format must outlive the builder.
  ColumnBuilder(Request request, const CellFormat& format, std::optional<DateOrder> date_order,
                std::span<const Record> sample);

  Index position() const { return request_.position; }
  /// Whether the column holds numbers, or has shown nothing yet.
  bool may_hold_numbers() const { return may_hold_numbers_; }

  /// The value to store for a record. An error names the cell, but not its place.
  double add(const Record& record, Index row) {
    if (collects_) return collect(record.raw(position()));
    // Most cells are plain numbers, so that is tried first, and inline.
    const std::string_view cell = record[position()];
    const bool tries_plain = takes_plain_numbers_ && format_.decimal() == '.';
    const std::optional<double> plain = tries_plain ? number_in(cell) : std::nullopt;
    return plain ? count(*plain) : read_value(cell, row);
  }

  /// Ends a block of rows, in two steps, since a column's dates may settle those of another.
  void settle_kind(Table& table, Index column);
  void settle_dates(Table& table, Index column, std::optional<DateOrder> of_other_columns);
  std::optional<DateOrder> date_order() const { return dates_.order(); }

  Tally tally() const;
  /// Whether the model or an earlier row has this cell as a category.
  bool knows_category(const Record& record) const;
  /// What was done to read the column, such as `in "kg"`. Empty if it was plain.
  std::string conversion() const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  /// A distinct cell with its padding.
  struct Entry {
    std::string_view raw;
    Index rows = 0;
  };

  double count(double number) {
    tally_.sum += number;
    ++tally_.count;
    tally_.nonzero += number != 0 ? 1 : 0;
    return number;
  }
  double collect(std::string_view raw);
  double read_value(std::string_view cell, Index row);
  std::optional<double> read_number(std::string_view cell);
  void check_unit(const Amount& amount, double value, std::string_view cell);
  void take_unit(const Amount& amount);
  void take_kind(Kind kind, const ColumnStatistics& statistics);
  [[noreturn]] void reject_cell(std::string_view cell) const;
  bool is_text(const ColumnStatistics& statistics) const;
  bool has_twin_labels(const ColumnStatistics& statistics) const;
  bool is_na_a_code() const;
  std::string category_text(std::string_view cell) const;
  void store_texts(Table& table, Index column);

  Request request_;
  const CellFormat& format_;
  Kind kind_ = Kind::text;
  bool collects_ = true;
  bool may_hold_numbers_ = false;
  bool takes_plain_numbers_ = false;
  bool takes_booleans_ = false;  ///< whether True and False stand for 1 and 0

  std::unordered_map<std::string, Index, TextHash, std::equal_to<>> entry_of_;
  std::vector<Entry> entries_;

  Amount unit_;
  bool has_other_minus_ = false;
  Tally tally_;
  std::map<double, std::string> spellings_;
  DateColumn dates_;
};

/// Ends a block of rows, for a table that has a column for each builder.
void settle_columns(std::span<ColumnBuilder> columns, Table& table);

}  // namespace matchstick::detail
