#pragma once

#include "core/src/experiment/outcome.hpp"
#include "core/src/training/epochs.hpp"

namespace matchstick::detail {

/// Reads and writes an experiment's run folder. It does nothing if the config has no `output`.
class CheckpointWriter {
 public:
  /// Opens and locks the folder. The experiment must outlive the writer.
  CheckpointWriter(const Experiment& experiment, ExistingRun existing);

  /// Returns the checkpoint to resume from, which is empty for a fresh start.
  Checkpoint load();

  /// Starts the history file that a user can watch. This also finds out, before any training,
  /// whether the folder can be written.
  void start_live_history(const Checkpoint& checkpoint);
  /// Queues epochs for that file. A GPU is idle at the end of an epoch, so they are written later.
  void queue_live_history(std::span<const EpochReport> reports);
  void flush_live_history();

  /// Whether `training.checkpoint_seconds` have passed since the last save. An urgent checkpoint is
  /// due sooner, as long as saving takes at most a tenth of the time.
  bool is_due(bool urgent) const;
  /// Writes the checkpoint, with the config, the history and the best model so far.
  void save(const Checkpoint& checkpoint);
  /// Writes the files of an outcome whose members all diverged, if it has a model.
  void save_diverged(const Outcome& outcome);
  /// Writes all the files of a finished run, unless the folder already has them. `make_report`
  /// returns the text of report.html.
  void publish(const Outcome& outcome, const Summary& summary,
               const std::function<std::string()>& make_report);

 private:
  void check_config_is_ours() const;

  const Experiment& experiment_;
  ExistingRun existing_;
  std::optional<RunFolder> folder_;
  bool owns_checkpoint_ = false;  ///< Whether the folder's checkpoint is this experiment's.
  std::vector<EpochReport> queued_epochs_;
  Clock::time_point last_saved_ = Clock::now();
  double seconds_to_save_ = 0;
};

}  // namespace matchstick::detail
