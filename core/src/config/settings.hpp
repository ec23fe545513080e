#pragma once

#include <filesystem>
#include <matchstick/core/config.hpp>
#include <matchstick/layers/spec.hpp>
#include <optional>
#include <set>

#include "core/src/config/data_settings.hpp"
#include "core/src/config/sweep.hpp"

namespace matchstick::detail {

/// The most keys in a JSON object. Lookup is linear, so this bounds the parsing time.
inline constexpr Index max_json_keys = 10'000;

/// A config as typed values. Planning decides what is absent here, and fills it in.
struct Settings {
  std::filesystem::path folder;  ///< The config's relative paths start from this folder.
  DataSettings data;
  std::vector<Spec> layers;  ///< If it is empty, the recipe's layers are used.
  std::filesystem::path weights;
  bool new_outputs = false;
  bool calibrate = true;
  std::optional<double> threshold;
  bool threshold_by_f1 = false;  ///< Whether `model.threshold` is "f1".
  std::optional<Spec> loss;
  Spec optimizer;
  bool has_recipe_optimizer = false;  ///< Whether the config names no type of optimizer.
  Spec schedule;
  Spec training;
  std::optional<Sweep> sweep;
  std::filesystem::path output;
  std::set<std::string_view> given_keys;  ///< The paths of the keys that the config itself has.

  bool gives(std::string_view key) const { return given_keys.contains(key); }
};

/// Checks the config, and makes its paths absolute.
Settings read_settings(std::string_view json, const std::filesystem::path& folder);
inline Settings read_settings(const Config& config) {
  return read_settings(config.json(), config.folder());
}

/// Returns the text of a config with these settings, but without `output` and `sweep`.
std::string settings_json(const Settings& settings);

/// Returns the values of the keys that two candidates of a sweep must agree on to share their
/// encoded rows. Their losses and last layers must agree too, as far as they affect the targets.
std::string data_signature(const Settings& settings);
/// Returns the values of the keys that two candidates must agree on to train in one group.
std::string group_signature(const Settings& settings);

/// Compares the texts of two runs' configs. Returns a phrase for the user about each key whose
/// change forbids a resume.
std::vector<std::string> forbidden_changes(const std::string& before, const std::string& now);

/// Applies changes such as "training.epochs=5" to a config's text, and only then checks it.
Config changed_config(std::string_view json, const std::filesystem::path& folder,
                      const std::vector<std::string>& changes);

}  // namespace matchstick::detail
