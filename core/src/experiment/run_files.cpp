#include "core/src/experiment/run_files.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/src/config/json.hpp"
#include "core/src/model/model_file.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/model/sealed_file.hpp"

namespace matchstick::detail {
namespace {

constexpr std::size_t max_config_bytes = std::size_t{16} << 20;

/// A run writes its config with every block filled in, in one layout, and without comments.
bool is_resolved_config(const std::string& text) {
  try {
    const Json json = parse_json(text);
    return json.dump(2) + "\n" == text && json.at("model").contains("weights") &&
           json.at("training").contains("checkpoint_seconds") && !json.contains("output");
  } catch (const std::exception&) {
    return false;
  }
}

/// Returns whether the file has the form in which a run writes a file of that name.
bool has_run_format(const std::filesystem::path& folder, std::string_view name) {
  const std::filesystem::path file = folder / name;
  std::error_code error;
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(file, error))) return false;
  if (std::filesystem::file_size(file, error) == 0) return true;
  if (name == config_name) return is_resolved_config(first_bytes(file, max_config_bytes));

  const std::string start = first_bytes(file, std::size_t{1} << 20);
  const auto has = [&](std::string_view text) { return start.find(text) != std::string::npos; };
  if (name == summary_name) return start.starts_with("{\n  \"device\"") && has("\"train_seconds\"");
  if (name == report_name) return start.starts_with("<!DOCTYPE") && has(" · Matchstick</title>");
  if (name == leaderboard_name) {
    return start.starts_with("rank,candidate,") && has(",best_epoch,status\n");
  }
  if (name == history_name || name == live_history_name) {
    return start.starts_with("{\"") && has(R"(,"steps":)") && has(R"(,"train":{"loss":)");
  }
  const std::string format = metadata_value(file, "format");
  if (!format.empty())
    return format == (name == checkpoint_name ? checkpoint_format : model_format);
  // The header may be damaged or cut short.
  return has(R"({"__metadata__":{"checksum":")") &&
         (has(R"(","format":"matchstick)") || has(R"(","config":"{\n  \"data\")"));
}

/// A finished run's checkpoint holds the text of its config, so an edit shows. A sweep's holds the
/// first candidate's config and not the winner's.
bool config_was_edited(const std::filesystem::path& folder) {
  const std::string summary = first_bytes(folder / summary_name, max_config_bytes);
  if (summary.empty() || summary.find("\n  \"sweep\"") != std::string::npos) return false;
  const std::string saved = metadata_value(folder / checkpoint_name, "config");
  return !saved.empty() && saved != first_bytes(folder / config_name, max_config_bytes);
}

}  // namespace

bool was_written_by_a_run(const std::filesystem::path& folder, std::string_view name) {
  // A run has one of these from its start. Without them, a model or a config is a user's copy.
  constexpr std::array evidence{live_history_name, history_name, checkpoint_name};
  const auto is_in_folder = [&](std::string_view other) { return has_run_format(folder, other); };
  return is_in_folder(name) && std::ranges::any_of(evidence, is_in_folder) &&
         (name != config_name || !config_was_edited(folder));
}

}  // namespace matchstick::detail
