#pragma once

// The files of a run folder, and how to tell them from a user's files of the same names.

#include <filesystem>
#include <string_view>

namespace matchstick::detail {

inline constexpr std::string_view checkpoint_name = "checkpoint.safetensors";
inline constexpr std::string_view config_name = "config.json";
inline constexpr std::string_view history_name = "history.jsonl";
inline constexpr std::string_view live_history_name = "history.jsonl.live";
inline constexpr std::string_view report_name = "report.html";
inline constexpr std::string_view summary_name = "summary.json";
inline constexpr std::string_view leaderboard_name = "leaderboard.csv";

/// Returns whether a run wrote this file. It goes by the contents, so that a folder that was
/// copied, or whose run was killed between two renames, needs no record of its own.
bool was_written_by_a_run(const std::filesystem::path& folder, std::string_view name);

}  // namespace matchstick::detail
