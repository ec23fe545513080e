#pragma once

// What a front end needs, beside the public `Trainer`, to set up training and to show it.

#include <filesystem>
#include <matchstick/core/trainer.hpp>
#include <matchstick/layers/gradient_check.hpp>
#include <optional>
#include <string>
#include <vector>

namespace matchstick::detail {

/// Makes a config that trains on `table`, with changes such as "data.target=price".
Config config_for_table(const std::string& table, const std::vector<std::string>& changes);

/// The settings of a config that a front end acts on, with their defaults filled in.
struct ConfigOverview {
  std::filesystem::path output;  ///< This is empty if the config names no run folder.
  Index epochs = 0;              ///< This is 0 if the config leaves the choice to the trainer.
  Index ensemble = 1;
  std::string device;
  Index seed = 0;
};

ConfigOverview overview_of(const Config& config);

/// Throws if the folder holds a run and `existing` is `refuse`, so that nobody waits for the data
/// to load first. It returns whether the folder has a checkpoint.
bool check_run_folder(const std::filesystem::path& folder, ExistingRun existing);

/// If the config's run folder has a checkpoint under the rules of Matchstick 1.0.0, returns the
/// config that resumes it: with `data.rules` at 1, and the task and columns that the first run
/// decided on.
std::optional<Config> config_for_resume(const Config& config);

/// Returns a row of titles, and a row for each of a sweep's first `count` candidates.
std::vector<std::vector<std::string>> leaderboard_table(const Summary& summary, std::size_t count);

}  // namespace matchstick::detail
