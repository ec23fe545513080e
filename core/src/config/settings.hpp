#pragma once

// A config as typed values. What is absent here, a run decides and then fills in.

#include <filesystem>
#include <matchstick/core/config.hpp>
#include <matchstick/core/model.hpp>
#include <matchstick/layers/spec.hpp>
#include <optional>

namespace matchstick::detail {

/// A table, or an array of inputs with one of targets.
struct Source {
  std::filesystem::path path;
  std::filesystem::path targets;  ///< empty for a table
  std::optional<bool> header;
};

/// A column's name, or its index from 0.
using ColumnReference = std::variant<std::string, Index>;

struct DataSettings {
  std::optional<Source> train;
  std::optional<Source> validation;
  std::optional<Source> test;
  double validation_share = 0.15;  ///< of `train`, if there is no `validation`
  Index split_seed = 0;
  std::vector<ColumnReference> target;
  std::optional<Task> task;
  std::string preprocess = "auto";
};

struct Settings {
  DataSettings data;
  std::vector<Spec> layers;  ///< empty for the recipe's
  std::filesystem::path weights;
  std::optional<Spec> loss;
  Spec optimizer;
  Spec schedule;
  Spec training;
  std::filesystem::path output;
};

/// Checks the config, and makes its paths absolute.
Settings read_settings(std::string_view json, const std::filesystem::path& folder);
inline Settings read_settings(const Config& config) {
  return read_settings(config.json(), config.folder());
}

/// The text of a config with these settings, but no `output`.
std::string settings_json(const Settings& settings);

/// Indexed by `Task`.
inline const std::vector<std::string>& task_names() {
  static const std::vector<std::string> names{"classification", "multilabel", "regression"};
  return names;
}
inline const std::string& name_of(Task task) { return task_names()[static_cast<int>(task)]; }
/// The name must be one of `task_names`.
Task task_named(const std::string& name);

}  // namespace matchstick::detail
