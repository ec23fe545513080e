#pragma once

// Tables from text, for the tests of reading and planning.

#include "core/src/table/table_reader.hpp"
#include "core/src/training/plan.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {

/// Reads every column of a file named t.csv, with changes such as "data.header=true".
inline detail::Table read_table(std::string_view text,
                                const std::vector<std::string>& changes = {}) {
  const Folder folder;
  const detail::Dialect dialect =
      detail::read_settings(detail::changed_config("{}", ".", changes)).data.dialect;
  return detail::TableReader(folder.write("t.csv", text), dialect).read_all(detail::Reading::guess);
}

/// Row by row.
inline std::vector<double> values_of(const detail::Table& table) {
  std::vector<double> values;
  for (Index row = 0; row < table.rows; ++row) {
    for (Index column = 0; column < table.columns(); ++column) values.push_back(table(row, column));
  }
  return values;
}

/// Plans a run on t.csv, whose target is y, with no validation. `other` is the text of other.csv.
inline detail::Plan plan_for(const std::string& table, const std::vector<std::string>& changes = {},
                             const std::string& other = "") {
  const Folder folder;
  folder.write("t.csv", table);
  folder.write("other.csv", other);
  return detail::plan_from_files(detail::changed_config(
      R"({"data": {"train": "t.csv", "target": "y", "validation": 0}})", folder.path(), changes));
}

/// One of a dataset's buffers, row by row.
inline std::vector<double> values_of(
    const std::optional<detail::Dataset>& set,
    detail::Values detail::Dataset::* part = &detail::Dataset::inputs) {
  Stream stream;
  return download(stream, (set.value().*part).view());
}

inline detail::NamedTensors tensors_of(const Model& model) {
  const Folder folder;
  model.save(folder / "model.safetensors");
  return detail::load_model(folder.path()).members[0];
}

/// A header, and a line from `row(i)` for each i below `count`.
template <class Row>
std::string table_text(const std::string& header, int count, const Row& row) {
  std::string text = header + "\n";
  for (int i = 0; i < count; ++i) text += row(i) + "\n";
  return text;
}

inline void expect_failure(const Outcome& outcome, int status, const std::string& message) {
  EXPECT_EQ(outcome.status, status) << outcome.error;
  EXPECT_THAT(outcome.error, HasSubstr(message));
  EXPECT_EQ(outcome.out, "");
}

}  // namespace matchstick::test
