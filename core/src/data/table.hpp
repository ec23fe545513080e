#pragma once

#include <matchstick/kernels/view.hpp>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace matchstick::detail {

/// Finite numbers from a file or from memory, row by row, in a type that loses none of their
/// digits.
struct Table {
  std::string source;              ///< for messages
  std::vector<std::string> names;  ///< one for each column: from the header, or else its index
  bool has_header = false;
  Index rows = 0;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint8_t>> values;
  std::vector<Index> lines;  ///< the line of each row, for a text file

  Index columns() const { return std::ssize(names); }
  bool holds_bytes() const { return std::holds_alternative<std::vector<std::uint8_t>>(values); }
  double operator()(Index row, Index column) const {
    return std::visit([&](const auto& all) -> double { return all[row * columns() + column]; },
                      values);
  }
  /// Such as `train.csv line 41`.
  std::string place(Index row) const;
  /// Such as `train.csv line 41, column "age"`.
  std::string place(Index row, Index column) const;
  Table select_columns(std::span<const Index> chosen) const;
  /// Throws at the first NaN or infinity.
  void check_finite() const;
};

/// Rows of inputs, each with its targets.
struct Samples {
  Table inputs;
  Table targets;
};

/// "0", "1", "2" and so on.
std::vector<std::string> index_names(Index count);

/// 0, 1, 2 and so on.
std::vector<Index> all_rows(Index count);

/// Copies a view on the CPU.
Table table_of(ConstView view, std::string source);

}  // namespace matchstick::detail
