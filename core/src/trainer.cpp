#include <list>
#include <utility>

#include "core/internal/frame_training.hpp"
#include "core/internal/training.hpp"
#include "core/src/fit.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/model/summary_json.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"
#include "core/src/training/stepper.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick {

using detail::reject;

class Trainer::State {
 public:
  State(const Config& config, bool sweep, const detail::PlanReader& read,
        detail::Communicator& communicator = detail::single_process())
      : config_(config), sweep_(sweep), communicator_(communicator) {
    prepare(detail::make_experiment(config, sweep_, read, communicator_.rank()));
  }

  static std::unique_ptr<State> from_files(const Config& config, bool sweep,
                                           detail::Communicator& communicator) {
    [[maybe_unused]] const std::future<void> device =
        detail::start_device(config, communicator.rank().local_number);
    return std::make_unique<State>(config, sweep, detail::plan_from_files, communicator);
  }

  static std::unique_ptr<State> from_memory(const Config& config, bool sweep, const Data& train,
                                            const std::optional<Data>& validation,
                                            const std::optional<Data>& test) {
    const auto read = [&](const Config& own) {
      return detail::plan_from_memory(own, train, validation, test);
    };
    return from_reader(config, sweep, read);
  }

  static std::unique_ptr<State> from_reader(const Config& config, bool sweep,
                                            const detail::PlanReader& read) {
    auto state = std::make_unique<State>(config, sweep, read);
    state->for_resume_ = state->experiment_for_resume(read);  // The data may be gone by `fit`.
    return state;
  }

  Summary fit(ExistingRun existing) {
    if (!plan().sets->train) reject("fit: this trainer has no data, so it can only step");
    if (fitted_ || (!learners_.empty() && learners_.front().optimizer().steps_taken() > 0)) {
      reject("fit: this trainer has already trained; make a new one");
    }
    if (existing == ExistingRun::resume && plan().settings.data.train) {
      for_resume_ = experiment_for_resume(detail::plan_from_files);
    }
    if (existing == ExistingRun::resume && for_resume_) prepare(std::move(*for_resume_));
    for_resume_.reset();
    if (learners_.size() > 1) {  // An ensemble's learners are only for steps.
      steppers_.clear();
      learners_.clear();
    }
    detail::Learner* const learner = learners_.empty() ? nullptr : &learners_.front();
    fitted_ = detail::fit(experiment, learner, existing, callbacks, communicator_, keeps_report);
    if (learner != nullptr) {
      learner->optimizer().schedule().restart_at(learner->optimizer().steps_taken());
    }
    return fitted_->summary;
  }

  /// Returns a stepper for each network. A default ensemble can take steps too. If it has been
  /// trained, here or in `model.weights`, each member takes them, and else it gives way to one
  /// network.
  std::list<detail::Stepper>& steppers() {
    const bool is_in_callback = callbacks.reported().first != nullptr;
    if (learners_.empty() && has_default_ensemble() && !is_in_callback) {
      fitted_ || plan().starting_tensors.size() > 1 ? load_members() : plan_one_network();
    }
    if (learners_.empty()) reject_ensemble();
    if (steppers_.empty()) {
      for (detail::Learner& learner : learners_) steppers_.emplace_back(learner);
    }
    return steppers_;
  }

  detail::Stepper& stepper() {
    if (steppers().size() > 1) reject_ensemble();
    return steppers_.front();
  }

  /// Waits for the steps so far, and brings the note on the batches that were left out up to date.
  Index note_skipped_batches() {
    Index skipped = 0;
    for (detail::Stepper& each : steppers_) skipped = std::max(skipped, each.skipped_batches());
    if (skipped == 0) return 0;
    notes.resize(experiment.notes.size() + 1);
    notes.back() = fmt::format(
        "warning: step left out {} batch{} whose update was not finite; look for huge or "
        "non-finite values in the data, or lower optimizer.learning_rate",
        skipped, skipped == 1 ? "" : "es");
    return skipped;
  }

  detail::ModelData snapshot() {
    const auto [reported, member] = callbacks.reported();
    detail::ModelData model =
        fitted_ ? fitted_->model : detail::ModelData{plan().architecture, plan().preprocessor};
    std::vector<detail::NamedTensors> live;
    for (detail::Learner& learner : learners_) live.push_back(live_weights(learner, 0));
    if (live.empty() && fitted_) return model;
    if (live.empty() && !has_default_ensemble()) {
      reject("model: an ensemble or a sweep has none until fit has returned");
    }
    // Until a default ensemble is trained, one member stands for it.
    if (live.empty() && reported != nullptr) {
      const std::span members = reported->members();
      const auto found = std::ranges::find(members, member, &detail::Member::in_ensemble);
      live.push_back(live_weights(*reported, member ? found - members.begin() : 0));
    } else if (live.empty()) {
      detail::Learner first({experiment.members[0]}, experiment.hardware[0]);
      live.push_back(live_weights(first, 0));
    }
    if (model.members != live) model.errors = {};  // They are the errors of other weights.
    model.members = std::move(live);
    return model;
  }

  const detail::Settings& settings() const {
    return experiment.plans[fitted_ ? fitted_->winner : 0].settings;
  }

  const detail::Plan& plan() const { return experiment.plans[0]; }
  const detail::TrainingResult& result() const { return fitted_.value(); }

  detail::Experiment experiment;
  detail::Callbacks callbacks;
  std::vector<std::string> notes;
  bool keeps_report = false;

 private:
  [[noreturn]] static void reject_ensemble() {
    reject(
        "step: is for one network, as are the other methods that use live weights, but this "
        "trainer has an ensemble or a sweep; set training.ensemble to 1");
  }

  static detail::NamedTensors live_weights(detail::Learner& learner, Index member) {
    if (const std::string failure = learner.check_state({})[member]; !failure.empty()) {
      detail::fail("{}", failure);
    }
    return learner.parameters().download(learner.stream(), learner.parameters().flat(member));
  }

  bool has_default_ensemble() const { return !sweep_ && plan().has_default_ensemble(); }

  void plan_one_network() {
    if (!plan().settings.data.train) reject_ensemble();  // Rows in memory may be gone by now.
    config_.set("training.ensemble", "1");
    prepare(
        detail::make_experiment(config_, sweep_, detail::plan_from_files, communicator_.rank()));
  }

  void load_members() {
    const std::size_t count = fitted_ ? fitted_->model.members.size() : experiment.members.size();
    for (std::size_t k = 0; k < count; ++k) {
      detail::Learner& learner =
          learners_.emplace_back(std::vector{experiment.members[k]}, experiment.hardware[0]);
      if (!fitted_) continue;
      learner.parameters().upload(learner.stream(), fitted_->model.members[k],
                                  learner.parameters().flat());
      learner.engine().reload_parameters();
    }
  }

  /// Plans again, if the output folder has a checkpoint that was made under older rules.
  std::optional<detail::Experiment> experiment_for_resume(const detail::PlanReader& read) const {
    const std::optional<Config> resumed = detail::config_for_resume(config_);
    if (!resumed) return std::nullopt;
    return detail::make_experiment(*resumed, sweep_, read, communicator_.rank());
  }

  void prepare(detail::Experiment prepared) {
    steppers_.clear();
    learners_.clear();
    experiment = std::move(prepared);
    notes = experiment.notes;
    if (!sweep_ && experiment.members.size() == 1)
      learners_.emplace_back(experiment.members, experiment.hardware[0]);
  }

  Config config_;
  bool sweep_;
  detail::Communicator& communicator_;
  /// A single network has one from the start. The members of an ensemble have one each once they
  /// step.
  std::list<detail::Learner> learners_;
  std::optional<detail::Experiment> for_resume_;
  std::optional<detail::TrainingResult> fitted_;
  std::list<detail::Stepper> steppers_;
};

Trainer::Trainer(std::unique_ptr<State> state) : state_(std::move(state)) {}

Trainer::Trainer(const Config& config)
    : Trainer(detail::distributed_trainer(config, /*sweep=*/false, detail::single_process())) {}

Trainer::Trainer(const Config& config, const Data& train, const std::optional<Data>& validation,
                 const std::optional<Data>& test)
    : Trainer(State::from_memory(config, /*sweep=*/false, train, validation, test)) {}

Trainer::Trainer(const Config& config, const StepPlan& plan)
    : Trainer(std::make_unique<State>(config, /*sweep=*/false, [&](const Config& own) {
        return detail::plan_for_steps(own, plan);
      })) {
  state_->stepper().prepare();
}

Trainer Trainer::sweep(const Config& config) {
  return detail::distributed_trainer(config, /*sweep=*/true, detail::single_process());
}

Trainer detail::distributed_trainer(const Config& config, bool sweep, Communicator& communicator) {
  return Trainer(Trainer::State::from_files(config, sweep, communicator));
}

Trainer Trainer::sweep(const Config& config, const Data& train,
                       const std::optional<Data>& validation, const std::optional<Data>& test) {
  return Trainer(State::from_memory(config, /*sweep=*/true, train, validation, test));
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::on_epoch(std::function<void(const EpochReport&)> callback) {
  state_->callbacks.on_epoch.push_back(std::move(callback));
}

void Trainer::on_progress(std::function<void(double)> callback) {
  state_->callbacks.on_progress.push_back(std::move(callback));
}

void Trainer::stop() { state_->callbacks.stop_requested = true; }

Summary Trainer::fit(ExistingRun existing) { return state_->fit(existing); }

void Trainer::step(ConstView inputs, ConstView targets, CUstream_st* stream) {
  for (detail::Stepper& each : state_->steppers()) each.step(inputs, targets, stream);
}

void Trainer::forward(ConstView inputs, View outputs, CUstream_st* stream) {
  state_->stepper().forward(inputs, outputs, stream);
}

void Trainer::backward(ConstView output_gradient, View input_gradient, CUstream_st* stream) {
  state_->stepper().backward(output_gradient, input_gradient, stream);
}

void Trainer::update() { state_->stepper().update(); }

void Trainer::predict(ConstView rows, View out, CUstream_st* stream) {
  if (state_->steppers().size() > 1) return model(rows.device).predict(rows, out, stream);
  state_->stepper().predict(rows, out, stream);
}

void Trainer::set_learning_rate(double rate) {
  for (detail::Stepper& each : state_->steppers()) each.set_learning_rate(rate);
}

void Trainer::save_state(const std::filesystem::path& file) { state_->stepper().save_state(file); }

void Trainer::load_state(const std::filesystem::path& file) { state_->stepper().load_state(file); }

double Trainer::recent_loss() {
  state_->note_skipped_batches();
  double sum = 0;
  for (detail::Stepper& each : state_->steppers()) sum += each.recent_loss();
  return sum / static_cast<double>(state_->steppers().size());
}

Index Trainer::skipped_batches() { return state_->note_skipped_batches(); }

Model Trainer::model(Device device) {
  state_->note_skipped_batches();
  return Model(std::make_shared<detail::Predictor>(state_->snapshot(), device));
}

Config Trainer::config() const { return Config::parse(settings_json(state_->settings())); }

const std::vector<std::string>& Trainer::notes() const { return state_->notes; }

namespace detail {

FrameTrainer::FrameTrainer(const Config& config, const TrainingFrames& frames)
    : Trainer(
          State::from_reader(config, read_settings(config).sweep.has_value(),
                             [&](const Config& own) { return plan_from_frames(own, frames); })) {
  state_->keeps_report = state_->callbacks.keeps_history = true;
}

std::string FrameTrainer::history() const { return history_text(state_->result().history); }

const std::string& FrameTrainer::report() const { return state_->result().report; }

std::vector<double> FrameTrainer::quick_importances(const Model& model) const {
  const Dataset& rows = *state_->experiment.plans[state_->result().winner].sets->train;
  Stream stream(rows.inputs.view().device, Threads{1});
  return ModelAccess::predictor(model).quick_importances(source_of(stream, rows));
}

std::vector<std::string> FrameTrainer::step_through(std::shared_ptr<const Frame> frame) {
  const Preprocessor& preprocessor = state_->plan().preprocessor;
  Source source{.frame = std::move(frame)};
  const Samples samples = read_samples(source, preprocessor);
  std::vector<std::string> notes = samples.notes;
  const std::vector<Index> rows = labelled_rows(samples.targets, notes);
  const Dataset batch = preprocessor.encode(samples, rows, Threads{1});
  for (Stepper& each : state_->steppers()) each.step(batch);
  InputWarnings warnings(preprocessor);
  warnings.add(samples.inputs, rows);
  std::ranges::copy(warnings.notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace detail
}  // namespace matchstick
