#pragma once

// A config's `data` block. The key table has each field's meaning and default.

#include <algorithm>
#include <filesystem>
#include <map>
#include <matchstick/core/model.hpp>
#include <memory>
#include <variant>

#include "core/src/config/dialect.hpp"
#include "core/src/support/category_key.hpp"

namespace matchstick::detail {

struct Frame;

/// A table, or a file of inputs with a file of targets.
struct Source {
  std::filesystem::path path;
  std::filesystem::path targets;  ///< It is empty for a table.
  Dialect dialect;
  std::shared_ptr<const Frame> frame;  ///< A table in memory, which takes the place of `path`.
};

/// A column's name, or its index from 0.
using ColumnReference = std::variant<std::string, Index>;

struct DataSettings {
  std::optional<Source> train;
  std::optional<Source> validation;
  std::optional<Source> test;
  Dialect dialect;              ///< Each source's dialect starts from this one.
  double validation_share = 0;  ///< The share of `train` to hold out, if there is no `validation`.
  std::string split;
  Index split_seed = 0;
  std::vector<ColumnReference> target;
  std::vector<ColumnReference> ignore;
  std::vector<ColumnReference> categorical;
  std::optional<ColumnReference> weight;
  std::optional<ColumnReference> group;
  Rules rules = Rules::current;
  std::optional<Task> task;
  std::string preprocess;
  std::map<std::string, std::string> label_map;  ///< Its keys are the labels' normal spellings.
  std::optional<std::string> positive_class;
  bool balanced = false;  ///< Whether `class_weights` is "balanced".
  std::map<std::string, double> class_weights;
  /// Classes that later batches may have, though the training rows don't. No key sets them.
  std::vector<std::string> later_classes;
};

/// Returns the tasks' names, in the order of `Task`.
inline const std::vector<std::string>& task_names() {
  static const std::vector<std::string> names{"classification", "multilabel", "regression"};
  return names;
}
inline const std::string& name_of(Task task) { return task_names()[static_cast<int>(task)]; }
/// The name must be one of `task_names`.
inline Task task_named(const std::string& name) {
  return static_cast<Task>(std::ranges::find(task_names(), name) - task_names().begin());
}

}  // namespace matchstick::detail
