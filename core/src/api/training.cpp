#include "core/internal/training.hpp"

#include <algorithm>
#include <span>

#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"
#include "core/src/experiment/leaderboard.hpp"
#include "core/src/experiment/run_folder.hpp"
#include "core/src/model/safetensors.hpp"
#include "core/src/support/files.hpp"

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

std::optional<Config> config_for_resume(const Config& config) {
  const Settings settings = read_settings(config);
  if (settings.output.empty() || settings.data.rules == Rules::version_1) return std::nullopt;
  Json saved;
  std::string precision;
  try {
    Safetensors file = parse_safetensors(read_file(settings.output / checkpoint_name));
    const Json recorded = parse_json(file.metadata["config"]);
    saved = recorded.value("data", Json::object());
    precision = recorded.value("/training/precision"_json_pointer, "auto");
    if (file.metadata["format_version"] != "1" && saved.value("rules", 2) != 1) return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;  // There is no checkpoint, or resuming will report what is wrong with it.
  }
  Config resumed = config;
  resumed.set("data.rules", "1");
  if (settings.training.text("precision") == "auto") resumed.set("training.precision", precision);
  if (!settings.data.task) resumed.set("data.task", saved.value("task", Json("auto")).dump());
  const Json given = parse_json(settings_json(settings))["data"];
  for (const std::string key : {"ignore", "categorical"}) {
    // A run lists its own decisions after the columns that it was given.
    const Json decided = saved.value(key, Json::array());
    if (std::mismatch(given[key].begin(), given[key].end(), decided.begin(), decided.end()).first ==
        given[key].end()) {
      resumed.set("data." + key, decided.dump());
    }
  }
  return resumed;
}

std::vector<std::vector<std::string>> leaderboard_table(const Summary& summary, std::size_t count) {
  const std::span all(summary.leaderboard);
  return leaderboard_cells(all.first(std::min(all.size(), count)), /*digits=*/5);
}

}  // namespace matchstick::detail
