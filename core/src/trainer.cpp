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
    if (fitted_ || (learner_ && learner_->optimizer().steps_taken() > 0)) {
      reject("fit: this trainer has already trained; make a new one");
    }
    if (existing == ExistingRun::resume && plan().settings.data.train) {
      for_resume_ = experiment_for_resume(detail::plan_from_files);
    }
    if (existing == ExistingRun::resume && for_resume_) prepare(std::move(*for_resume_));
    for_resume_.reset();
    fitted_ = detail::fit(experiment, learner_ ? &*learner_ : nullptr, existing, callbacks,
                          communicator_, keeps_report);
    if (learner_) {
      learner_->optimizer().schedule().restart_at(learner_->optimizer().steps_taken());
    }
    return fitted_->summary;
  }

  detail::Stepper& stepper() {
    if (!learner_)
      reject(
          "step: is for one network, as are the other methods that use live weights, but this "
          "trainer has an ensemble or a sweep");
    return stepper_ ? *stepper_ : stepper_.emplace(*learner_);
  }

  /// Waits for the steps so far, and brings the note on the batches that were left out up to date.
  Index note_skipped_batches() {
    const Index skipped = stepper_ ? stepper_->skipped_batches() : 0;
    if (skipped == 0) return 0;
    notes.resize(experiment.notes.size() + 1);
    notes.back() = fmt::format(
        "warning: step left out {} batch{} whose update was not finite; look for huge or "
        "non-finite values in the data, or lower optimizer.learning_rate",
        skipped, skipped == 1 ? "" : "es");
    return skipped;
  }

  detail::ModelData snapshot() {
    if (!learner_) {
      if (!fitted_) reject("model: an ensemble or a sweep has none until fit has returned");
      return fitted_->model;
    }
    if (const std::string failure = learner_->check_state({})[0]; !failure.empty())
      detail::fail("{}", failure);
    detail::Parameters& parameters = learner_->parameters();
    detail::ModelData model =
        fitted_ ? fitted_->model : detail::ModelData{plan().architecture, plan().preprocessor};
    const std::vector live{parameters.download(learner_->stream(), parameters.flat())};
    if (model.members != live) model.errors = {};  // They are the errors of other weights.
    model.members = live;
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
  /// Plans again, if the output folder has a checkpoint that was made under older rules.
  std::optional<detail::Experiment> experiment_for_resume(const detail::PlanReader& read) const {
    const std::optional<Config> resumed = detail::config_for_resume(config_);
    if (!resumed) return std::nullopt;
    return detail::make_experiment(*resumed, sweep_, read, communicator_.rank());
  }

  void prepare(detail::Experiment prepared) {
    stepper_.reset();
    learner_.reset();
    experiment = std::move(prepared);
    notes = experiment.notes;
    if (!sweep_ && experiment.members.size() == 1)
      learner_.emplace(experiment.members, experiment.hardware[0]);
  }

  Config config_;
  bool sweep_;
  detail::Communicator& communicator_;
  std::optional<detail::Learner> learner_;  ///< Only a single network has one.
  std::optional<detail::Experiment> for_resume_;
  std::optional<detail::TrainingResult> fitted_;
  std::optional<detail::Stepper> stepper_;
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
  state_->stepper().step(inputs, targets, stream);
}

void Trainer::forward(ConstView inputs, View outputs, CUstream_st* stream) {
  state_->stepper().forward(inputs, outputs, stream);
}

void Trainer::backward(ConstView output_gradient, View input_gradient, CUstream_st* stream) {
  state_->stepper().backward(output_gradient, input_gradient, stream);
}

void Trainer::update() { state_->stepper().update(); }

void Trainer::predict(ConstView rows, View out, CUstream_st* stream) {
  state_->stepper().predict(rows, out, stream);
}

void Trainer::set_learning_rate(double rate) { state_->stepper().set_learning_rate(rate); }

void Trainer::save_state(const std::filesystem::path& file) { state_->stepper().save_state(file); }

void Trainer::load_state(const std::filesystem::path& file) { state_->stepper().load_state(file); }

double Trainer::recent_loss() {
  state_->note_skipped_batches();
  return state_->stepper().recent_loss();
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
  state_->stepper().step(preprocessor.encode(samples, rows, Threads{1}));
  InputWarnings warnings(preprocessor);
  warnings.add(samples.inputs, rows);
  std::ranges::copy(warnings.notes(), std::back_inserter(notes));
  return notes;
}

}  // namespace detail
}  // namespace matchstick
