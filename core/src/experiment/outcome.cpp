#include "core/src/experiment/outcome.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/experiment/leaderboard.hpp"
#include "core/src/report/report.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

Outcome::Outcome(const Run& run, const Checkpoint& progress)
    : run_(run), progress_(progress), leaderboard_(leaderboard_of(run, progress.members)) {
  for (const bool diverged : {false, true}) {
    for (const Member& member : run.members_of(winner())) {
      const Position& at = position_of(member);
      if (at.best_epoch == 0 || at.failure.empty() == diverged) continue;
      const NamedTensors& best = progress.members.at(member.number).best;
      if (best.empty()) continue;
      in_model_.push_back(member);
      model_.members.push_back(best);
    }
    if (!in_model_.empty()) break;
  }
}

const Position& Outcome::position_of(const Member& member) const {
  static const Position start;
  const auto state = progress_.members.find(member.number);
  return state != progress_.members.end() ? state->second.at : start;
}

std::string Outcome::failure() const {
  if (!in_model_.empty() && position_of(in_model_[0]).failure.empty()) return "";
  const auto failed = std::ranges::find_if(
      run_.members, [&](const Member& member) { return !position_of(member).failure.empty(); });
  if (failed == run_.members.end())
    return "the checkpoint has no weights for this run; start afresh with --overwrite";
  const std::string& failure = position_of(*failed).failure;
  if (run_.members.size() > 1)
    return fmt::format("every {} diverged; in the first, {}",
                       leaderboard_.empty() ? "member" : "candidate", failure);
  if (in_model_.empty() || run_.output().empty()) return failure;
  return fmt::format("{}; {} has the model of epoch {}", failure, run_.output().string(),
                     position_of(*failed).best_epoch);
}

std::string Outcome::history() const {
  std::string lines;
  for (const Member& member : run_.members_of(winner())) lines += position_of(member).history;
  return lines;
}

RunFolder::Files Outcome::files() const {
  RunFolder::Files files{{config_name, settings_json(plan_.settings)}, {history_name, history()}};
  if (!model_.members.empty()) files.emplace_back(model_file_name, model_bytes(model_));
  if (!leaderboard_.empty()) files.emplace_back(leaderboard_name, leaderboard_csv(leaderboard_));
  return files;
}

Summary Outcome::summarize(RunFolder::Files* files) const {
  const Hardware& hardware = run_.hardware[winner()];
  Stream stream(hardware.device, hardware.threads);
  Parameters parameters(plan_.architecture, hardware.device, std::ssize(in_model_));
  for (Index k = 0; k < std::ssize(in_model_); ++k)
    parameters.upload(stream, model_.members[k], parameters.flat(k));
  Evaluator evaluator(parameters, plan_.preprocessor);
  const auto score = [&](const std::optional<Dataset>& set) -> std::optional<Scores> {
    if (!set) return std::nullopt;
    return evaluator.score(stream, parameters.flat(), *set, ScoreDetail::full);
  };

  const Spec& training = plan_.settings.training;
  Summary summary{.device = training.text("device"),
                  .engine = training.text("engine"),
                  .precision = training.text("precision"),
                  .train_seconds = progress_.seconds,
                  .train = score(plan_.sets->train).value_or(Scores()),
                  .validation = score(plan_.sets->validation),
                  .test = score(plan_.sets->test),
                  .leaderboard = leaderboard_};
  if (!std::isfinite(summary.train.loss)) {
    fail(
        "training diverged: the trained network's loss is not finite; lower "
        "optimizer.learning_rate");
  }
  std::vector<Scores> folds;
  for (Index k = 0; k < std::ssize(in_model_); ++k) {
    const Position& at = position_of(in_model_[k]);
    summary.epochs = std::max(summary.epochs, at.epochs);
    summary.best_epoch = std::max(summary.best_epoch, at.best_epoch);
    summary.steps = std::max(summary.steps, at.steps);
    if (const Fold* fold = in_model_[k].fold)
      folds.push_back(
          evaluator.score(stream, parameters.flat(k), fold->validation, ScoreDetail::full));
  }
  if (!folds.empty()) summary.validation = pooled(folds);
  for (const Member& member : run_.members_of(winner())) {
    const Position& at = position_of(member);
    if (member.in_ensemble)
      summary.members.push_back({static_cast<Index>(member.seed()), at.epochs, at.best_epoch,
                                 at.best_scores, at.failure});
  }
  if (files == nullptr) return summary;
  const Datasets& sets = *plan_.sets;
  const std::optional<Dataset>& shown = sets.test         ? sets.test
                                        : sets.validation ? sets.validation
                                                          : sets.train;
  const char* role = sets.test ? "test" : sets.validation ? "validation" : "train";
  files->emplace_back(report_name, report_html({summary, history(), settings_json(plan_.settings),
                                                plan_.architecture, plan_.preprocessor, *shown,
                                                role, stream, evaluator, parameters.flat()}));
  files->emplace_back(summary_name, summary.json());
  return summary;
}

}  // namespace matchstick::detail
