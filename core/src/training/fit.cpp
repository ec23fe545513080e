#include "core/src/training/fit.hpp"

#include <chrono>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <utility>

#include "core/src/report/report.hpp"
#include "core/src/training/feed.hpp"
#include "core/src/training/run_folder.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// What an observer threw. It comes between runs of steps, so the state is whole and can be saved.
struct Interruption {
  std::exception_ptr cause;
};

template <class Observer, class News>
void tell(const std::vector<Observer>& observers, const News& news) {
  try {
    for (const Observer& observer : observers) observer(news);
  } catch (...) {
    throw Interruption{std::current_exception()};
  }
}

class Fit {
 public:
  Fit(const Plan& plan, Learner& learner, const Identity& identity, const Observers& observers)
      : plan_(plan), learner_(learner), identity_(identity), observers_(observers) {}

  void open_folder(ExistingRun existing) {
    folder_.emplace(plan_.settings.output, existing);
    if (existing != ExistingRun::resume) return;
    if (!folder_->has(checkpoint_name)) return check_no_other_run();
    Checkpoint checkpoint =
        load_checkpoint(folder_->path(checkpoint_name), identity_, plan_.architecture);
    learner_.restore(checkpoint.learner);
    if (!checkpoint.best.empty()) parameters_.upload(stream_, checkpoint.best, best_.view());
    at_ = std::move(checkpoint.position);
    has_checkpoint_ = true;
  }

  Summary run() {
    if (at_.published && !has_more() && has_whole_results()) return score_best();
    at_.published = false;
    if (folder_) folder_->start_history(at_.history);
    try {
      train();
      if (!folder_) return score_best();
      at_.published = true;
      RunFolder::Files files = checkpoint_file();  // before the best weights take over
      Summary summary = score_best();
      files.emplace_back(report_name, report(summary));
      files.emplace_back(summary_name, summary.json());
      publish(std::move(files));
      return summary;
    } catch (const Diverged& error) {
      if (!folder_ || !find_good_weights()) throw;
      publish({});
      fail("{}; {} has the model of epoch {}", error.what(), plan_.settings.output.string(),
           at_.best_epoch);
    }
  }

 private:
  /// Without a checkpoint the run starts again, which must not cost the results of another.
  void check_no_other_run() const {
    if (!folder_->has(config_name)) return;
    const std::filesystem::path file = folder_->path(config_name);
    const std::string config = read_file(file);
    if (!naming(file.string(), [&] {
           return changes_between({config}, {identity_.config});
         }).empty()) {
      reject(
          "{} has no checkpoint to resume, and its {} is not this run's; choose another output, or "
          "pass --overwrite",
          plan_.settings.output.string(), config_name);
    }
  }

  bool has_whole_results() {
    return folder_->has_results() && read_file(folder_->path(model_file_name)) == best_model();
  }

  bool has_more() const {
    const Index epochs = training_.integer("epochs");
    const Index patience = training_.has("patience") ? training_.integer("patience") : epochs;
    return at_.epochs < epochs && (at_.rows > 0 || at_.epochs - at_.best_epoch < patience);
  }

  void train() {
    try {
      if (has_more()) run_epochs();
    } catch (const Interruption& interruption) {
      take_loss();
      at_.seconds += seconds_since(start_);
      if (folder_) publish(checkpoint_file());
      std::rethrow_exception(interruption.cause);
    }
  }

  void run_epochs() {
    Feed feed(stream_, rows_of(*plan_.train), engine_.rows_per_run());
    engine_.prepare(feed.rows());
    learner_.check_state({});
    ops::copy(stream_, best_before_.view(), parameters_.flat());  // which loads its kernel
    Clock::time_point saved = start_ = Clock::now();
    do {
      tell(observers_.after_epoch, run_epoch(feed));
      at_.seconds += seconds_since(std::exchange(start_, Clock::now()));
      if (folder_ && has_more() && seconds_since(saved) >= training_.number("checkpoint_seconds")) {
        publish(checkpoint_file());
        has_checkpoint_ = true;
        saved = Clock::now();
      }
    } while (has_more() && !observers_.stop_asked);
  }

  EpochReport run_epoch(Feed& feed) {
    const Clock::time_point start = Clock::now();
    const Index epoch = at_.epochs + 1;
    if (training_.flag("shuffle")) feed.shuffle(training_.integer("seed"), epoch);
    const auto rows = static_cast<double>(feed.rows());
    while (at_.rows < feed.rows()) {
      const Feed::Run run =
          feed.run(at_.rows, std::min(engine_.rows_per_run(), feed.rows() - at_.rows));
      engine_.train_run(run.data, run.order);
      at_.rows += run.order.rows;
      tell(observers_.within_epoch, static_cast<double>(at_.rows) / rows);
    }
    take_loss();

    const Index steps = learner_.optimizer().steps_taken();
    // Rounding hides where an interruption split the sum, but for one time in some 10^8.
    EpochReport report{.epoch = epoch,
                       .epochs = training_.integer("epochs"),
                       .steps = steps,
                       .loss = static_cast<float>(at_.loss_sum / rows),
                       .learning_rate = learner_.optimizer().learning_rate(steps - 1),
                       .best = true};
    if (plan_.validation) {
      report.validation =
          evaluator_.score(stream_, parameters_.flat(), *plan_.validation, Detail::quick);
      learner_.check_finite(report.validation->loss, "the validation loss", epoch);
      report.best = !at_.best_loss || report.validation->loss < *at_.best_loss;
      if (report.best) at_.best_loss = report.validation->loss;
    }
    if (report.best) {
      std::swap(best_, best_before_);
      ops::copy(stream_, best_.view(), parameters_.flat());
      best_epoch_before_ = std::exchange(at_.best_epoch, epoch);
    }
    at_.epochs = epoch;
    at_.rows = 0;
    at_.loss_sum = 0;
    if (folder_) at_.history += folder_->add_epoch(report);
    report.seconds = seconds_since(start);
    return report;
  }

  /// Waits for the steps so far, and checks them.
  void take_loss() {
    at_.loss_sum += engine_.take_loss_sum();
    plan_.train->inputs.check_unchanged();
    learner_.check_finite(at_.loss_sum, "the loss", at_.epochs + 1);
    learner_.check_state(at_.epochs + 1);
  }

  void go_back_to_best() {
    ops::copy(stream_, parameters_.flat(), best_.view());
    engine_.reload_parameters();
  }

  /// With no validation, an epoch's last steps may have spoilt its weights unseen.
  bool find_good_weights() {
    while (at_.best_epoch > 0) {
      go_back_to_best();
      if (std::isfinite(
              evaluator_.score(stream_, parameters_.flat(), *plan_.train, Detail::quick).loss))
        return true;
      std::swap(best_, best_before_);
      at_.best_epoch = std::exchange(best_epoch_before_, 0);
    }
    return false;
  }

  Summary score_best() {
    go_back_to_best();
    const auto score = [&](const std::optional<Dataset>& set) -> std::optional<Scores> {
      if (!set) return std::nullopt;
      return evaluator_.score(stream_, parameters_.flat(), *set, Detail::full);
    };
    Summary summary{.device = training_.text("device"),
                    .engine = training_.text("engine"),
                    .precision = training_.text("precision"),
                    .epochs = at_.epochs,
                    .best_epoch = at_.best_epoch,
                    .steps = learner_.optimizer().steps_taken(),
                    .train_seconds = at_.seconds,
                    .train = *score(plan_.train),
                    .validation = score(plan_.validation),
                    .test = score(plan_.test)};
    // The last steps can leave weights that are finite and outputs that are not.
    learner_.check_finite(summary.train.loss, "the loss", at_.best_epoch);
    return summary;
  }

  std::string report(const Summary& summary) {
    const auto& data = plan_.test ? plan_.test : plan_.validation ? plan_.validation : plan_.train;
    const char* role = plan_.test ? "test" : plan_.validation ? "validation" : "train";
    return report_html({summary, at_.history, identity_.config, plan_.architecture,
                        plan_.preprocessor, *data, role, stream_, evaluator_, parameters_.flat()});
  }

  Weights best_weights() {
    return at_.best_epoch > 0 ? parameters_.download(stream_, best_.view()) : Weights();
  }

  std::string best_model() {
    return model_bytes({plan_.architecture, plan_.preprocessor, {best_weights()}});
  }

  RunFolder::Files checkpoint_file() {
    RunFolder::Files files;
    files.emplace_back(checkpoint_name,
                       checkpoint_bytes({identity_, at_, learner_.save(), best_weights()}));
    return files;
  }

  /// Writes the config, the history, the best model so far and then `more`. What is left of an
  /// earlier run goes first, so a folder that has a summary is all of one finished run.
  void publish(RunFolder::Files more) {
    RunFolder::Files files{{config_name, identity_.config}, {history_name, at_.history}};
    std::vector<std::string_view> stale{summary_name, report_name};
    if (!has_checkpoint_) stale.push_back(checkpoint_name);
    if (at_.best_epoch > 0) {
      files.emplace_back(model_file_name, best_model());
    } else {
      stale.push_back(model_file_name);
    }
    std::ranges::move(more, std::back_inserter(files));
    folder_->write(files, stale);
  }

  const Plan& plan_;
  Learner& learner_;
  const Identity& identity_;
  const Observers& observers_;
  const Spec& training_ = plan_.settings.training;
  Stream& stream_ = learner_.stream();
  Parameters& parameters_ = learner_.parameters();
  Engine& engine_ = learner_.engine();
  Evaluator evaluator_{parameters_, plan_.preprocessor};
  Buffer best_ = parameters_.make_twin(Scalar::float32);
  Buffer best_before_ = parameters_.make_twin(Scalar::float32);
  Index best_epoch_before_ = 0;
  std::optional<RunFolder> folder_;
  bool has_checkpoint_ = false;  ///< whether the folder's is this run's
  Position at_;
  Clock::time_point start_;  ///< of the time that `at_` doesn't count yet
};

}  // namespace

Summary fit(const Plan& plan, Learner& learner, const Identity& identity, ExistingRun existing,
            const Observers& observers) {
  if (plan.settings.output.empty() && existing == ExistingRun::resume) {
    reject("fit: there is nothing to resume, since the config has no output");
  }
  Fit fit(plan, learner, identity, observers);
  if (!plan.settings.output.empty()) fit.open_folder(existing);
  return fit.run();
}

}  // namespace matchstick::detail
