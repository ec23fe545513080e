#pragma once

#include <fstream>
#include <matchstick/core/trainer.hpp>

#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

/// A run's files. They take their names only when the run has succeeded, so a failed run leaves an
/// earlier one as it was.
class RunFolder {
 public:
  /// Makes the folder, and finds out at once whether it can be written.
  RunFolder(std::filesystem::path folder, ExistingRun existing);

  void add_epoch(const EpochReport& report);
  void finish(const ModelData& model, const std::string& config, const Summary& summary);

 private:
  std::filesystem::path folder_;
  std::string history_;
  std::ofstream live_history_;
};

/// Throws if the folder holds a run that must not be overwritten.
void check_folder_is_free(const std::filesystem::path& folder, ExistingRun existing);

/// The JSON of scores, as in `summary.json`.
std::string scores_json(const Scores& scores);

}  // namespace matchstick::detail
