#pragma once

#include <fstream>
#include <matchstick/core/trainer.hpp>

#include "core/src/model/model_file.hpp"
#include "core/src/support/files.hpp"
#include "core/src/support/output_file.hpp"

namespace matchstick::detail {

inline constexpr std::string_view checkpoint_name = "checkpoint.safetensors";
inline constexpr std::string_view config_name = "config.json";
inline constexpr std::string_view history_name = "history.jsonl";
inline constexpr std::string_view report_name = "report.html";
inline constexpr std::string_view summary_name = "summary.json";
inline constexpr std::string_view leaderboard_name = "leaderboard.csv";

/// A run's folder, which no other run can have while this object lives.
class RunFolder {
 public:
  /// Names and their bytes.
  using Files = std::vector<std::pair<std::string_view, std::string>>;

  /// Makes the folder if need be.
  RunFolder(std::filesystem::path folder, ExistingRun existing);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  bool has(std::string_view name) const;
  /// Whether it has all the files of a run that has ended, with the model among `files`.
  bool has_results(const Files& files) const;

  /// Starts a history that can be watched, and so finds out whether the folder can be written.
  void start_history(const std::string& earlier);
  void add_history(const std::string& lines);
  /// No file changes until all are on the disk. Then the summary goes, with what else is left of
  /// another run, and the new ones take their names in order. So a folder that has a summary is all
  /// of one finished run.
  void write(const Files& files, bool checkpoint_is_ours);

 private:
  std::filesystem::path folder_;
  OpenFolder lock_;
  std::ofstream live_history_;
};

/// Throws if the folder holds a run that must not be touched.
void check_folder_is_free(const std::filesystem::path& folder, ExistingRun existing);

}  // namespace matchstick::detail
