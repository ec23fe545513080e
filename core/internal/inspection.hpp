#pragma once

#include <matchstick/kernels/scalar.hpp>
#include <string>
#include <vector>

namespace matchstick::detail {

struct ColumnDescription {
  std::string name;
  std::string type;  ///< "number", "date" or "text".
  Index gaps = 0;
  std::string values;  ///< The range, the shares of the categories, or why training leaves it out.
};

struct TableDescription {
  std::string overview;  ///< One line with the file's name, size and dialect.
  std::vector<ColumnDescription> columns;
  std::vector<std::string>
      decisions;               ///< What training would decide about the task and the columns.
  std::string starter_config;  ///< JSON that trains on the table.
  bool target_is_guessed = false;
};

/// Describes a data file. The `changes` may set its dialect, and `data.target`, `data.categorical`,
/// `data.ignore` and `data.group`.
TableDescription inspect_file(const std::string& file, const std::vector<std::string>& changes);

}  // namespace matchstick::detail
