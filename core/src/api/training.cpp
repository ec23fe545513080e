#include "core/internal/training.hpp"

#include <algorithm>
#include <span>

#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"
#include "core/src/experiment/leaderboard.hpp"
#include "core/src/experiment/run_folder.hpp"

namespace matchstick::detail {

Config config_for_table(const std::string& table, const std::vector<std::string>& changes) {
  const Json json{{"data", {{"train", table}}}};
  return changed_config(json.dump(-1, ' ', false, Json::error_handler_t::replace), ".", changes);
}

ConfigOverview overview_of(const Config& config) {
  const Settings settings = read_settings(config);
  return {.output = settings.output,
          .epochs = settings.training.has("epochs") ? settings.training.integer("epochs") : 0,
          .ensemble = settings.training.integer("ensemble"),
          .device = settings.training.text("device"),
          .seed = settings.training.integer("seed")};
}

bool check_run_folder(const std::filesystem::path& folder, ExistingRun existing) {
  check_folder_is_free(folder, existing);
  std::error_code ignored;
  return std::filesystem::exists(folder / checkpoint_name, ignored);
}

std::vector<std::vector<std::string>> leaderboard_table(const Summary& summary, std::size_t count) {
  const std::span all(summary.leaderboard);
  return leaderboard_cells(all.first(std::min(all.size(), count)), /*digits=*/5);
}

}  // namespace matchstick::detail
