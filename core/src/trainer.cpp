#include <utility>

#include "core/src/fit.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/preprocess/sources.hpp"
#include "kernels/internal/backend.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick {

using detail::Dataset;
using detail::reject;

class Trainer::State {
 public:
  State(const Config& config, bool sweep, const detail::PlanReader& read,
        detail::Communicator& communicator = detail::single_process())
      : experiment(detail::make_experiment(config, sweep, read, communicator.rank())),
        communicator_(communicator) {
    if (!sweep && experiment.members.size() == 1) learner_.emplace(experiment.members, hardware_);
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
    return std::make_unique<State>(config, sweep, [&](const Config& own) {
      return detail::plan_from_memory(own, train, validation, test);
    });
  }

  Summary fit(ExistingRun existing) {
    if (!plan.sets->train) reject("fit: this trainer has no data, so it can only step");
    if (fitted_ || (learner_ && learner_->optimizer().steps_taken() > 0)) {
      reject("fit: this trainer has already trained; make a new one");
    }
    fitted_ = detail::fit(experiment, learner_ ? &*learner_ : nullptr, existing, callbacks,
                          communicator_);
    if (learner_) fitted_->model = {};
    return fitted_->summary;
  }

  void step(ConstView inputs, ConstView targets, CUstream_st* callers) {
    if (inputs.rows < 1 || inputs.rows > hardware_.batch_size) {
      reject("step: the batch has {} rows, but must have from 1 to {}; see training.batch_size",
             inputs.rows, hardware_.batch_size);
    }
    if (const auto& optimizer = learner().optimizer();
        optimizer.schedule().has_ended(optimizer.steps_taken())) {
      reject(
          "step: the cosine schedule ended after {} steps; plan more, or use the schedule constant",
          plan.steps);
    }
    if (inputs.device.is_cuda() || targets.device.is_cuda()) {
      step_on_device(inputs, targets, callers);
    } else {
      step_from_host(inputs, targets);
    }
    recent_rows_ += inputs.rows;
  }

  double recent_loss() {
    const auto rows = static_cast<double>(std::exchange(recent_rows_, 0));
    return static_cast<float>(learner().engine().take_loss_sums()[0] / rows);
  }

  detail::ModelData snapshot() {
    if (!learner_) {
      if (!fitted_) reject("model: an ensemble or a sweep has none until fit has returned");
      return fitted_->model;
    }
    if (const std::string fault = learner_->state_faults({})[0]; !fault.empty())
      detail::fail("{}", fault);
    detail::Parameters& parameters = learner_->parameters();
    return {
        plan.architecture, plan.preprocessor, {parameters.download(stream(), parameters.flat())}};
  }

  const detail::Settings& settings() const {
    return experiment.plans[fitted_ ? fitted_->winner : 0].settings;
  }

  const detail::Experiment experiment;
  const detail::Plan& plan = experiment.plans[0];
  detail::Callbacks callbacks;

 private:
  detail::Learner& learner() {
    if (!learner_) reject("step: is for one network, but this trainer has an ensemble or a sweep");
    return *learner_;
  }
  Stream& stream() { return learner().stream(); }

  void step_from_host(ConstView inputs, ConstView targets) {
    const detail::Samples samples = detail::pair_up(
        detail::table_of(inputs, "the batch's inputs", plan.preprocessor.missing),
        detail::table_of(targets, "the batch's targets", plan.preprocessor.missing));
    const Dataset batch = plan.preprocessor.encode(samples);
    const detail::EncodedRows rows = rows_of(batch);
    learner().engine().train_batch({inputs_.put(stream(), rows.inputs),
                                    targets_.put(stream(), rows.targets),
                                    weights_.put(stream(), rows.weights)});
  }

  void step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers) {
    const detail::Checks checks("step(inputs, targets)");
    checks.device(0, inputs, stream());
    checks.device(1, targets, stream());
    checks.shape(0, inputs, inputs.rows, plan.architecture.inputs());
    checks.shape(1, targets, inputs.rows, std::ssize(plan.preprocessor.targets));
    if (plan.preprocessor.task == Task::classification) checks.scalar(1, targets, Scalar::int32);
    if (!plan.preprocessor.changes_nothing()) {
      reject(
          "step: a batch on the GPU is not preprocessed, but this trainer scales its data or "
          R"(renumbers its classes; pass the batch on the cpu, or set data.preprocess to "none")");
    }
    stream().queue().wait_for(callers);
    learner().engine().train_batch({inputs, targets});
    stream().queue().hold_back(callers);
  }

  detail::Communicator& communicator_;
  const detail::Hardware& hardware_ = experiment.hardware[0];
  std::optional<detail::Learner> learner_;  ///< of a lone network
  std::optional<detail::TrainingResult> fitted_;
  detail::Staging inputs_;
  detail::Staging targets_;
  detail::Staging weights_;
  Index recent_rows_ = 0;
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
      })) {}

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
  state_->step(inputs, targets, stream);
}

double Trainer::recent_loss() { return state_->recent_loss(); }

Model Trainer::model(Device device) {
  return Model(std::make_shared<detail::Predictor>(state_->snapshot(), device));
}

Config Trainer::config() const { return Config::parse(settings_json(state_->settings())); }

const std::vector<std::string>& Trainer::notes() const { return state_->experiment.notes; }

}  // namespace matchstick
