#pragma once

// A config as typed values. What is absent here, a run decides and then fills in.

#include <filesystem>
#include <matchstick/core/config.hpp>
#include <matchstick/layers/spec.hpp>
#include <optional>

#include "core/src/config/data_settings.hpp"
#include "core/src/config/sweep.hpp"

namespace matchstick::detail {

/// Of one object, which finds a key by trying each.
inline constexpr Index max_json_keys = 10'000;

struct Settings {
  DataSettings data;
  std::vector<Spec> layers;  ///< empty for the recipe's
  std::filesystem::path weights;
  std::optional<Spec> loss;
  Spec optimizer;
  Spec schedule;
  Spec training;
  std::optional<Sweep> sweep;
  std::filesystem::path output;
};

/// Checks the config, and makes its paths absolute.
Settings read_settings(std::string_view json, const std::filesystem::path& folder);
inline Settings read_settings(const Config& config) {
  return read_settings(config.json(), config.folder());
}

/// The text of a config with these settings, but no `output` and no `sweep`.
std::string settings_json(const Settings& settings);

/// Applies changes such as "training.epochs=5" to a config's text, and only then checks it.
Config changed_config(std::string_view json, const std::filesystem::path& folder,
                      const std::vector<std::string>& changes);

}  // namespace matchstick::detail
