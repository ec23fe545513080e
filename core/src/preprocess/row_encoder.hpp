#pragma once

#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/table/column_names.hpp"

namespace matchstick::detail {

/// The number of rows that the values fill. Throws if the last row would be incomplete.
Index whole_rows(std::size_t values, Index width);

/// Rows in a program's memory: numbers in the order of a model's inputs, or cells under names.
struct RawRows {
  RawRows(ConstView rows) : count(rows.rows), numbers(rows) {}
  RawRows(std::span<const std::string> names, std::span<const Cell> rows)
      : count(whole_rows(rows.size(), std::ssize(names))), columns(names), cells(rows) {}

  Index count;
  ConstView numbers;
  std::span<const std::string> columns;  ///< empty for numbers
  std::span<const Cell> cells;
};

/// Turns `RawRows` into a network's inputs. It builds no `Table`, so it needn't allocate.
class RowEncoder {
 public:
  /// The preprocessor must outlive this object.
  explicit RowEncoder(const Preprocessor& preprocessor);

  /// Throws unless the rows have each input once. It remembers the last names that it was given.
  void find_columns(const RawRows& rows);
  /// Fills the contiguous float32 `out` with the rows from `first` on. Call `find_columns` first.
  void encode(const RawRows& rows, Index first, View out) const;

 private:
  struct Place {
    Index row;
    const Input& input;
  };

  std::string text_of(Place place) const;
  /// These return a cell's value, as `Input::encode` takes it.
  double value_of(double number, Place place) const;
  double value_of(const std::string& text, Place place) const;
  template <class Read>
  void encode_with(const Read& read, Index first, View out) const;

  const Preprocessor& preprocessor_;
  CellFormat format_;
  ColumnNames columns_;
  std::vector<Index> positions_;  ///< each input's position among `columns_`
};

}  // namespace matchstick::detail
