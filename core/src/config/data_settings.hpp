#pragma once

// A config's `data` block.

#include <filesystem>
#include <map>
#include <matchstick/core/model.hpp>
#include <variant>

#include "core/src/config/dialect.hpp"

namespace matchstick::detail {

/// A table, or an array of inputs with one of targets.
struct Source {
  std::filesystem::path path;
  std::filesystem::path targets;  ///< empty for a table
  Dialect dialect;
};

/// A column's name, or its index from 0.
using ColumnReference = std::variant<std::string, Index>;

struct DataSettings {
  std::optional<Source> train;
  std::optional<Source> validation;
  std::optional<Source> test;
  Dialect dialect;                 ///< what each source starts from
  double validation_share = 0.15;  ///< of `train`, if there is no `validation`
  std::string split = "random";
  Index split_seed = 0;
  std::vector<ColumnReference> target;
  std::vector<ColumnReference> ignore;
  std::vector<ColumnReference> categorical;
  std::optional<ColumnReference> weight;
  std::optional<Task> task;
  std::string preprocess = "auto";
  std::map<std::string, std::string> label_map;  ///< from a label's `category_key`
  std::optional<std::string> positive_class;
  bool balanced = false;  ///< whether `class_weights` is "balanced"
  std::map<std::string, double> class_weights;
};

/// The keys that say how a file is written.
const std::vector<std::string>& dialect_keys();

/// Indexed by `Task`.
inline const std::vector<std::string>& task_names() {
  static const std::vector<std::string> names{"classification", "multilabel", "regression"};
  return names;
}
inline const std::string& name_of(Task task) { return task_names()[static_cast<int>(task)]; }
/// The name must be one of `task_names`.
Task task_named(const std::string& name);

}  // namespace matchstick::detail
