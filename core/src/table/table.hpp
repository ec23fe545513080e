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
#include "core/src/table/notation.hpp"

namespace matchstick::detail {

/// The limit for a row of an array, and for a network's inputs.
inline constexpr Index max_values_in_a_row = 1'000'000;

/// What a column's values stand for: themselves, days since 1970, or an index into its texts.
enum class Kind : std::uint8_t { number, date, text };

/// One column of a table.
struct Field {
  std::string name;    ///< the name in the header, or else the position
  Index position = 0;  ///< its place among the source's columns
  Index slot = 0;      ///< its place in a row of the table's values
  Kind kind = Kind::number;
  bool categorical = false;  ///< whether it was asked for as text
  std::vector<std::string> texts;
  /// The cells of a text column whose bytes differ from their text or from a bare mark of a gap,
  /// such as " red". Each has its value in the table: an index into `texts`, or NaN.
  std::map<std::string, double> raw_cells;
  /// How the numbers are spelt, if they may turn out to be labels.
  std::map<double, std::string> spellings;
  ColumnNotation notation;

  /// A value that is not a gap, as text.
  std::string spelling(double value) const;
};

/// Rows from a file or from memory, in a type that loses none of their digits. A gap is NaN. Copies
/// and selections share the values.
struct Table {
  std::string source;  ///< its name in messages
  bool has_header = false;
  Index rows = 0;
  std::vector<Field> fields;
  std::shared_ptr<Bytes> storage;
  std::variant<double*, float*, std::uint8_t*> values;
  Index row_stride = 0;
  /// For a text file, the line of each row that doesn't directly follow the row before it.
  std::map<Index, Index> lines;
  Index first_row = 0;  ///< for any other source, the index there of this table's first row

  Index columns() const { return std::ssize(fields); }
  /// Whether it is a plain matrix, as opposed to a text file or named columns.
  bool is_array() const { return lines.empty() && !has_header; }
  bool holds_bytes() const { return std::holds_alternative<std::uint8_t*>(values); }
  double operator()(Index row, Index column) const {
    const Index offset = row * row_stride + fields[column].slot;
    return std::visit([&](const auto* all) -> double { return all[offset]; }, values);
  }
  std::vector<std::string> names() const;
  /// A row's place for a message, such as `train.csv line 41`.
  std::string place(Index row) const;
  /// A cell's place, such as `train.csv line 41, column "age"`.
  std::string place(Index row, Index column) const;
  /// A column's name for a message, such as `column "age"`.
  std::string column_name(Index column) const;
  Table select_columns(std::span<const Index> chosen) const;
  /// The columns from `first` up to `end`.
  Table slice_columns(Index first, Index end) const;
  /// The rows from `first` up to `end`. The source must not be a text file.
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
  Table weights;                   ///< one column, or none
  Table groups;                    ///< the column of `data.group`, which only training data has
  std::vector<std::string> notes;  ///< what the reader skipped or converted
};

/// Fields named "0", "1", "2" and so on.
std::vector<Field> numbered_fields(Index count);

/// The indices 0, 1, 2 and so on.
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
