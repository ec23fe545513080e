#pragma once

#include <map>
#include <matchstick/core/trainer.hpp>

#include "core/src/config/settings.hpp"
#include "core/src/experiment/run_files.hpp"
#include "core/src/model/model_file.hpp"
#include "core/src/support/files.hpp"
#include "core/src/support/output_file.hpp"

namespace matchstick::detail {

/// What a folder must know about the run that is going to be written into it.
struct NewRun {
  std::string config;  ///< The text of its `config.json`.
  bool is_sweep = false;
  std::vector<std::filesystem::path> inputs;

  /// Adds the data files and the starting weights that the settings name.
  void add_inputs(const Settings& settings);
};

/// A run's folder, locked against other runs while this object lives. It replaces and removes only
/// files that a run wrote.
class RunFolder {
 public:
  /// Pairs of a file name and its contents.
  using Files = std::vector<std::pair<std::string_view, std::string>>;

  /// Creates the folder if need be. It throws if the run would have to replace one of its inputs
  /// or a user's file.
  RunFolder(std::filesystem::path folder, ExistingRun existing, NewRun run);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  bool has(std::string_view name) const;
  /// Returns whether the folder has all the files of a finished run, with the model in `files`.
  bool has_results(const Files& files) const;

  /// Starts the live history, which also shows early whether the files can be written.
  void start_history(const std::string& earlier);
  void add_history(const std::string& lines);
  /// Writes the files, and removes those of an earlier run. Nothing changes until all are on the
  /// disk. Then the old summary goes first, and the new files take their names in order, so a
  /// folder with a summary always holds one finished run.
  void write(const Files& files, bool checkpoint_is_ours);

 private:
  /// Returns whether the file is absent, or can be replaced without a loss.
  bool may_replace(std::string_view name) const;

  std::filesystem::path folder_;
  OpenFolder lock_;
  NewRun run_;
  bool has_damaged_model_ = false;
  /// The modes of the earlier files, some of which are removed long before they are written again.
  std::map<std::string_view, std::filesystem::perms> modes_;
  FileHandle live_history_{nullptr, std::fclose};
};

/// Under `ExistingRun::refuse`, this throws if the folder holds a run.
void check_folder_is_free(const std::filesystem::path& folder, ExistingRun existing);

}  // namespace matchstick::detail
