#pragma once

#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {

/// Throws unless that many values fill rows of this width.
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

/// Turns such rows into a network's inputs. It builds no `Table`, so that it needn't allocate.
class RowEncoder {
 public:
  /// The preprocessor must outlive it.
  explicit RowEncoder(const Preprocessor& preprocessor);

  /// Throws unless the rows have each input once. It remembers the last names that it was given.
  void find_columns(const RawRows& rows);
  /// After `find_columns`: fills `out`, which is contiguous float32, with the rows from `first` on.
  void encode(const RawRows& rows, Index first, View out) const;

 private:
  struct Place {
    Index row;
    const Input& input;
  };

  std::string text_of(Place place) const;
  /// These give what `Input::encode` takes.
  double value_of(double number, Place place) const;
  double value_of(const std::string& text, Place place) const;
  template <class Read>
  void encode_with(const Read& read, Index first, View out) const;

  const Preprocessor& preprocessor_;
  CellFormat format_;
  std::vector<std::string> columns_;
  std::vector<Index> positions_;  ///< of each input among those columns
};

}  // namespace matchstick::detail
