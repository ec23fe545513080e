#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "core/src/config/keys.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

/// Returns settings that read `data` and `targets` as their `train` source. The `changes` may set
/// the dialect, and those other keys of the `data` block that are listed in `keys`.
inline DataSettings reading_settings(const std::filesystem::path& data,
                                     const std::filesystem::path& targets,
                                     const std::vector<std::string>& changes,
                                     std::vector<std::string> keys = {}) {
  std::ranges::copy(dialect_keys(), std::back_inserter(keys));
  for (std::string& key : keys) key.insert(0, "data.");
  for (const std::string& change : changes) {
    const std::string key = change.substr(0, change.find_first_of(".[=", sizeof "data."));
    if (std::ranges::count(keys, key) == 0) {
      reject("--set {}: this command takes only {}", change, fmt::join(keys, ", "));
    }
  }
  DataSettings settings = read_settings(changed_config("{}", ".", changes)).data;
  settings.train = {data, targets, settings.dialect};
  return settings;
}

}  // namespace matchstick::detail
