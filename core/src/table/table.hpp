#pragma once

#include <map>
#include <matchstick/kernels/view.hpp>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/src/support/category_key.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::detail {

/// In an array, and in what a network takes.
inline constexpr Index max_values_in_a_row = 1'000'000;

/// What a column's values stand for: themselves, days since 1970, or an index into its texts.
enum class Kind : std::uint8_t { number, date, text };

/// One column of a table.
struct Field {
  std::string name;    ///< from the header, or else its position
  Index position = 0;  ///< in the file
  Index slot = 0;      ///< in a row of the table's values
  Kind kind = Kind::number;
  bool categorical = false;  ///< whether it was asked for as text
  std::vector<std::string> texts;
  std::map<double, std::string> spellings;  ///< of numbers that may turn out to be labels
  /// Pairs of cells that spell one number, such as 1 and 1.0, if the column may hold labels.
  std::vector<std::pair<std::string, std::string>> twins;

  /// A value that is not a gap, as text.
  std::string spelling(double value) const;
};

/// Rows from a file or from memory, in a type that loses none of their digits. A gap is NaN. Copies
/// and selections share the values.
struct Table {
  std::string source;  ///< for messages
  bool has_header = false;
  Index rows = 0;
  std::vector<Field> fields;
  std::shared_ptr<Bytes> storage;
  std::variant<double*, float*, std::uint8_t*> values;
  Index row_stride = 0;
  std::map<Index, Index>
      lines;            ///< for a text file: the line of each row that starts a run of lines
  Index first_row = 0;  ///< for an array: where in it these rows start

  Index columns() const { return std::ssize(fields); }
  bool is_array() const { return lines.empty(); }
  bool holds_bytes() const { return std::holds_alternative<std::uint8_t*>(values); }
  double operator()(Index row, Index column) const {
    const Index offset = row * row_stride + fields[column].slot;
    return std::visit([&](const auto* all) -> double { return all[offset]; }, values);
  }
  std::vector<std::string> names() const;
  /// Such as `train.csv line 41`.
  std::string place(Index row) const;
  /// Such as `train.csv line 41, column "age"`.
  std::string place(Index row, Index column) const;
  /// Such as `column "age"`.
  std::string column_name(Index column) const;
  Table select_columns(std::span<const Index> chosen) const;
  /// Columns from `first` up to `end`.
  Table slice_columns(Index first, Index end) const;
  /// For an array.
  Table slice_rows(Index first, Index end) const;
  /// Throws at the first infinity.
  void check_finite() const;
  /// Turns these values into gaps, in the columns of numbers.
  void mark_gaps(std::span<const double> marks);
};

/// Rows of inputs, each with its targets.
struct Samples {
  Table inputs;
  Table targets;
  Table weights;  ///< one column, or none
};

/// A column of any kind, seen as categories.
struct Levels {
  static constexpr std::int32_t gap = -1;

  std::vector<std::string> names;   ///< each as it is first spelt
  std::vector<std::string> keys;    ///< their `category_key`s, which all differ
  std::vector<std::int32_t> codes;  ///< for each of the rows: an index into those, or `gap`
};

/// From the `category_key` of a label to the label that takes its place.
using LabelMap = std::map<std::string, std::string>;

Levels levels_of(const Table& table, Index column, std::span<const Index> rows,
                 const LabelMap& renamed = {});

/// Fields named "0", "1", "2" and so on.
std::vector<Field> numbered_fields(Index count);

/// 0, 1, 2 and so on.
std::vector<Index> all_rows(Index count);

/// A table of unnamed numbers, whose values are yet to be written.
template <class T>
Table blank_table(Index rows, Index columns) {
  auto storage = std::make_shared<Bytes>();
  T* const values = reinterpret_cast<T*>(storage->extend(rows * columns * sizeof(T)));
  return {"", false, rows, numbered_fields(columns), std::move(storage), values, columns};
}

/// Copies a view on the CPU. Those of the `missing` marks that are numbers become gaps.
Table table_of(ConstView view, std::string source,
               const std::optional<std::vector<std::string>>& missing = {});

}  // namespace matchstick::detail
