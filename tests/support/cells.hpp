#pragma once

// A table's cells as text, for the tests of the reader's rules.

#include "tests/support/tables.hpp"

namespace matchstick::test {

/// The names and then the cells, with "_" for a gap.
inline std::vector<std::string> cells_of(const detail::Table& table) {
  std::vector<std::string> cells = table.names();
  for (Index row = 0; row < table.rows; ++row) {
    for (Index i = 0; i < table.columns(); ++i) {
      cells.push_back(std::isnan(table(row, i)) ? "_" : table.fields[i].spelling(table(row, i)));
    }
  }
  return cells;
}

/// Reads a column named x, from a file with tabs in which another column comes first.
inline detail::Table read_column(const std::vector<std::string>& cells,
                                 const std::vector<std::string>& changes = {}) {
  const auto row = [&](int i) { return fmt::format("{}\t{}", i % 7, cells[i]); };
  return read_table(table_text("n\tx", std::ssize(cells), row), changes).slice_columns(1, 2);
}

}  // namespace matchstick::test
