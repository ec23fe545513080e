#include "core/src/fit.hpp"

#include <cmath>

#include "core/src/distributed/ranks.hpp"
#include "core/src/report/report.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

void load_best_weights(Learner& learner, const Outcome& outcome) {
  // A resumed run that had already finished has not touched the learner.
  if (learner.optimizer().steps_taken() == 0)
    learner.restore(0, outcome.checkpoint().members.at(0));
  learner.parameters().upload(learner.stream(), outcome.model().members[0],
                              learner.parameters().flat());
  learner.engine().reload_parameters();
}

/// Completes and scores the outcome's model and, unless its loss is not finite, writes the run
/// folder. Unless `report` is null, it gets the report too.
Summary score_and_publish(Outcome& outcome, const Hardware& hardware, CheckpointWriter& writer,
                          std::string* report) {
  const Plan& plan = outcome.plan();
  const std::vector<NamedTensors>& members = outcome.model().members;
  Stream stream(hardware.device, hardware.threads);
  Parameters parameters(plan.architecture, hardware.device, std::ssize(members));
  for (Index k = 0; k < std::ssize(members); ++k) {
    parameters.upload(stream, members[k], parameters.flat(k));
  }
  const Preprocessor& preprocessor = outcome.model().preprocessor;
  Evaluator evaluator(parameters, preprocessor);
  const Networks networks{plan.architecture, preprocessor, stream, evaluator, parameters.flat()};
  outcome.complete_model(networks, parameters);
  Summary summary = outcome.summarize(networks);
  if (!std::isfinite(summary.train.loss)) return summary;

  const auto make_report = [&] {
    return report_html({summary, outcome.history(), settings_json(plan.settings), networks,
                        outcome.model().average_row, *plan.sets, outcome.held_out(networks)});
  };
  if (report != nullptr) *report = make_report();
  writer.publish(outcome, summary, [&] { return report != nullptr ? *report : make_report(); });
  return summary;
}

}  // namespace

TrainingResult fit(const Experiment& experiment, Learner* learner, ExistingRun existing,
                   Callbacks& callbacks, Communicator& communicator, bool keeps_report) {
  if (!communicator.is_root()) {
    train_as_worker(experiment, learner, callbacks, communicator);
    return {};
  }
  CheckpointWriter writer(experiment, existing);
  ResultCollector results(experiment, writer);
  train_as_root(experiment, learner, callbacks, results, communicator);

  Outcome outcome(experiment, results.checkpoint());
  if (learner != nullptr && !outcome.model().members.empty()) {
    load_best_weights(*learner, outcome);
  }
  if (const std::string failure = outcome.failure(); !failure.empty()) {
    if (learner != nullptr && outcome.model().members.empty()) learner->mark_diverged(failure);
    writer.save_diverged(outcome);
    fail("{}", failure);
  }
  Summary summary;
  std::string report;
  try {
    summary = score_and_publish(outcome, experiment.hardware[outcome.winner()], writer,
                                keeps_report ? &report : nullptr);
  } catch (const Error&) {
    results.save();  // The training is sound, so a resume only has to score it.
    throw;
  }
  if (!std::isfinite(summary.train.loss)) {
    fail(
        "training diverged: the trained network's loss is not finite; lower "
        "optimizer.learning_rate");
  }
  if (learner != nullptr && summary.temperature) load_best_weights(*learner, outcome);
  return {std::move(summary), outcome.winner(), outcome.model(), outcome.history(),
          std::move(report)};
}

}  // namespace matchstick::detail
