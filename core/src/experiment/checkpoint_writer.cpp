#include "core/src/experiment/checkpoint_writer.hpp"

#include <utility>

#include "core/src/model/summary_json.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

CheckpointWriter::CheckpointWriter(const Experiment& experiment, ExistingRun existing)
    : experiment_(experiment), existing_(existing) {
  if (!experiment.output().empty()) {
    NewRun run{.config = experiment.fingerprint.config, .is_sweep = experiment.is_sweep()};
    for (const Plan& plan : experiment.plans) run.add_inputs(plan.settings);
    folder_.emplace(experiment.output(), existing, run);
  } else if (existing == ExistingRun::resume) {
    reject("fit: there is nothing to resume, since the config has no output");
  }
}

Checkpoint CheckpointWriter::load() {
  if (existing_ != ExistingRun::resume) return {};
  owns_checkpoint_ = folder_->has(checkpoint_name);
  if (!owns_checkpoint_) {
    check_config_is_ours();
    return {};
  }
  const std::filesystem::path file = folder_->path(checkpoint_name);
  std::string bytes = read_file(file);
  return with_context(file.string(), [&] {
    return parse_checkpoint(std::move(bytes), experiment_.fingerprint, experiment_.members,
                            "can't resume, since {}; undo that, or start afresh with --overwrite");
  });
}

/// A resume without a checkpoint starts from the beginning, which must not replace another run.
void CheckpointWriter::check_config_is_ours() const {
  if (!folder_->has(config_name)) return;
  const std::filesystem::path file = folder_->path(config_name);
  const std::string config = read_file(file);
  const std::vector<std::string> changes = with_context(
      file.string(), [&] { return changes_between({config}, {experiment_.fingerprint.config}); });
  if (changes.empty()) return;
  reject(
      "{} has no checkpoint to resume, and its {} is not this run's; choose another output, or "
      "pass --overwrite",
      experiment_.output().string(), config_name);
}

void CheckpointWriter::start_live_history(const Checkpoint& checkpoint) {
  if (!folder_) return;
  folder_->start_history(
      experiment_.is_sweep() ? "" : history_text(Outcome(experiment_, checkpoint).history()));
}

void CheckpointWriter::queue_live_history(std::span<const EpochReport> reports) {
  if (!folder_ || experiment_.is_sweep()) return;
  queued_epochs_.insert(queued_epochs_.end(), reports.begin(), reports.end());
}

void CheckpointWriter::flush_live_history() {
  if (queued_epochs_.empty()) return;
  folder_->add_history(history_text(queued_epochs_));
  queued_epochs_.clear();
}

bool CheckpointWriter::is_due(bool urgent) const {
  const double waited = seconds_since(last_saved_);
  return waited >= experiment_.plans[0].settings.training.number("checkpoint_seconds") ||
         (urgent && waited >= 10 * seconds_to_save_);
}

void CheckpointWriter::save(const Checkpoint& checkpoint) {
  if (!folder_) return;
  const Clock::time_point start = Clock::now();
  RunFolder::Files files = Outcome(experiment_, checkpoint).files();
  files.emplace_back(checkpoint_name, checkpoint_bytes(checkpoint, experiment_.fingerprint));
  folder_->write(files, owns_checkpoint_);
  owns_checkpoint_ = true;
  last_saved_ = Clock::now();
  seconds_to_save_ = seconds_since(start);
}

void CheckpointWriter::save_diverged(const Outcome& outcome) {
  if (folder_ && !outcome.model().members.empty())
    folder_->write(outcome.files(), owns_checkpoint_);
}

void CheckpointWriter::publish(const Outcome& outcome, const Summary& summary,
                               const std::function<std::string()>& make_report) {
  if (!folder_) return;
  const Checkpoint& checkpoint = outcome.checkpoint();
  RunFolder::Files files = outcome.files();
  if (checkpoint.published && folder_->has_results(files)) return;
  files.emplace_back(checkpoint_name,
                     checkpoint_bytes(checkpoint, experiment_.fingerprint, /*published=*/true));
  files.emplace_back(report_name, make_report());
  files.emplace_back(summary_name, summary.json());
  folder_->write(files, owns_checkpoint_);
}

}  // namespace matchstick::detail
