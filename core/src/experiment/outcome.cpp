#include "core/src/experiment/outcome.hpp"

#include <algorithm>
#include <utility>

#include "core/src/experiment/leaderboard.hpp"
#include "core/src/model/calibration.hpp"
#include "core/src/model/explanation.hpp"
#include "core/src/model/summary_json.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

Outcome::Outcome(const Experiment& experiment, const Checkpoint& checkpoint)
    : experiment_(experiment),
      checkpoint_(checkpoint),
      leaderboard_(leaderboard_of(experiment, checkpoint.members)) {
  for (const bool diverged : {false, true}) {
    for (const Member& member : experiment.members_of(winner())) {
      if (progress(member).best_epoch == 0 || progress(member).has_diverged() != diverged) continue;
      const NamedTensors& best = checkpoint.members.at(member.number).best;
      if (best.empty()) continue;
      in_model_.push_back(member);
      model_.members.push_back(best);
    }
    if (!in_model_.empty()) break;
  }
}

std::string Outcome::failure() const {
  if (!in_model_.empty() && !progress(in_model_[0]).has_diverged()) return "";
  const auto first = std::ranges::find_if(
      experiment_.members, [&](const Member& member) { return progress(member).has_diverged(); });
  if (first == experiment_.members.end()) {
    return "the checkpoint has no weights for this run; start afresh with --overwrite";
  }
  const MemberProgress& diverged = progress(*first);
  if (experiment_.members.size() > 1) {
    return fmt::format("every {} diverged; in the first, {}",
                       experiment_.is_sweep() ? "candidate" : "member", diverged.failure);
  }
  if (in_model_.empty() || experiment_.output().empty()) return diverged.failure;
  return fmt::format("{}; {} has the model of epoch {}", diverged.failure,
                     experiment_.output().string(), diverged.best_epoch);
}

std::vector<EpochReport> Outcome::history() const {
  std::vector<EpochReport> all;
  for (const Member& member : experiment_.members_of(winner())) {
    all.insert(all.end(), progress(member).history.begin(), progress(member).history.end());
  }
  return all;
}

RunFolder::Files Outcome::files() const {
  RunFolder::Files files{{config_name, settings_json(plan_.settings)},
                         {history_name, history_text(history())}};
  if (!model_.members.empty()) files.emplace_back(model_file_name, model_bytes(model_));
  if (!leaderboard_.empty()) files.emplace_back(leaderboard_name, leaderboard_csv(leaderboard_));
  return files;
}

std::vector<SamplePart> Outcome::held_out(const Networks& networks) const {
  if (plan_.sets->validation) return {{*plan_.sets->validation, networks}};
  std::vector<SamplePart> parts;
  for (Index k = 0; k < std::ssize(in_model_); ++k) {
    if (const Fold* fold = in_model_[k].fold)
      parts.push_back({fold->validation, networks.slice(k, 1)});
  }
  return parts;
}

void Outcome::complete_model(const Networks& networks, Parameters& parameters) {
  const Architecture& architecture = model_.architecture;
  Preprocessor& preprocessor = model_.preprocessor;
  const Dataset& train = *plan_.sets->train;
  model_.average_row = average_inputs(source_of(networks.stream, train), architecture.inputs());
  const std::vector<SamplePart> parts = held_out(networks);
  if (parts.empty()) return;

  // A checkpoint of 1.0.0 must end in the model that it would have given then.
  if (plan_.settings.calibrate && plan_.settings.data.rules != Rules::version_1 &&
      takes_temperature(architecture, preprocessor.task)) {
    temperature_ = fit_temperature(parts);
  }
  for (Index k = 0; temperature_ && k < networks.members(); ++k) {
    apply_temperature(model_.members[k], architecture, *temperature_);
    parameters.upload(networks.stream, model_.members[k], parameters.flat(k));
  }
  if (std::exchange(preprocessor.seeks_threshold, false)) {
    const Sample sample = predict_sample(parts, (Index{1} << 22) / architecture.outputs() + 1);
    preprocessor.threshold = best_f1_threshold(sample.predictions, sample.truth, sample.weights);
  }
  model_.errors = fit_error_model(networks, parts, train);
}

Summary Outcome::summarize(const Networks& networks) const {
  Stream& stream = networks.stream;
  Evaluator& evaluator = networks.evaluator;
  const ConstView weights = networks.weights;
  const auto score = [&](const std::optional<Dataset>& set) -> std::optional<Scores> {
    if (!set) return std::nullopt;
    return evaluator.score(stream, weights, *set, ScoreDetail::full);
  };
  const Spec& training = plan_.settings.training;
  Summary summary{.device = training.text("device"),
                  .engine = training.text("engine"),
                  .precision = training.text("precision"),
                  .train_seconds = checkpoint_.seconds,
                  .train = score(plan_.sets->train).value_or(Scores()),
                  .validation = score(plan_.sets->validation),
                  .test = score(plan_.sets->test),
                  .leaderboard = leaderboard_,
                  .validation_caveat = plan_.sets->validation_caveat,
                  .metric = training.has("metric") ? training.text("metric") : "",
                  .temperature = temperature_,
                  .threshold = model_.preprocessor.threshold};
  std::vector<Scores> folds;
  for (Index k = 0; k < std::ssize(in_model_); ++k) {
    const MemberProgress& reached = progress(in_model_[k]);
    summary.epochs = std::max(summary.epochs, reached.epochs);
    summary.best_epoch = std::max(summary.best_epoch, reached.best_epoch);
    summary.steps = std::max(summary.steps, reached.steps);
    if (const Fold* fold = in_model_[k].fold) {
      folds.push_back(
          evaluator.score(stream, weights.slice_rows(k, 1), fold->validation, ScoreDetail::full));
    }
  }
  if (!folds.empty()) summary.validation = pooled(folds);
  for (const Member& member : experiment_.members_of(winner())) {
    if (!member.in_ensemble) continue;
    const MemberProgress& reached = progress(member);
    summary.members.push_back({static_cast<Index>(member.seed()), reached.epochs,
                               reached.best_epoch, reached.best_scores, reached.failure});
  }
  return summary;
}

}  // namespace matchstick::detail
