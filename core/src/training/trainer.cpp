#include <utility>

#include "core/src/data/sources.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/training/fit.hpp"
#include "core/src/training/memory.hpp"
#include "kernels/src/runtime/backend.hpp"
#include "kernels/src/runtime/checks.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick {

using detail::Dataset;
using detail::reject;

class Trainer::State {
 public:
  explicit State(detail::Plan made)
      : plan(std::move(made)),
        hardware_(choose_hardware(plan)),
        memory_(plan_memory(plan, hardware_,
                            detail::backend_for(hardware_.device).free_bytes(hardware_.device))),
        learner_(plan, hardware_, memory_.streams) {
    if (plan.train && !plan.settings.output.empty()) identity_ = identity_of(plan);
    for (Dataset* set : memory_.resident) *set = to_device(stream_, std::move(*set));
  }

  Summary fit(ExistingRun existing) {
    if (!plan.train) reject("fit: this trainer has no data, so it can only step");
    if (learner_.optimizer().steps_taken() > 0) {
      reject("fit: this trainer has already trained; make a new one");
    }
    return detail::fit(plan, learner_, identity_, existing, observers);
  }

  void step(ConstView inputs, ConstView targets, CUstream_st* callers) {
    if (inputs.rows < 1 || inputs.rows > hardware_.batch_size) {
      reject("step: the batch has {} rows, but must have from 1 to {}; see training.batch_size",
             inputs.rows, hardware_.batch_size);
    }
    if (const auto& optimizer = learner_.optimizer();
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
    return static_cast<float>(learner_.engine().take_loss_sum() / rows);
  }

  detail::ModelData snapshot() {
    learner_.check_state({});
    detail::Parameters& parameters = learner_.parameters();
    return {
        plan.architecture, plan.preprocessor, {parameters.download(stream_, parameters.flat())}};
  }

  detail::Plan plan;
  detail::Observers observers;

 private:
  void step_from_host(ConstView inputs, ConstView targets) {
    const detail::Samples samples = detail::pair_up(
        detail::table_of(inputs, "the batch's inputs", plan.preprocessor.missing),
        detail::table_of(targets, "the batch's targets", plan.preprocessor.missing));
    const Dataset batch = plan.preprocessor.encode(samples);
    const detail::Rows rows = rows_of(batch);
    learner_.engine().train_batch({inputs_.put(stream_, rows.inputs),
                                   targets_.put(stream_, rows.targets),
                                   weights_.put(stream_, rows.weights)});
  }

  void step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers) {
    const detail::Checks checks("step(inputs, targets)");
    checks.device(0, inputs, stream_);
    checks.device(1, targets, stream_);
    checks.shape(0, inputs, inputs.rows, plan.architecture.inputs());
    checks.shape(1, targets, inputs.rows, std::ssize(plan.preprocessor.targets));
    if (plan.preprocessor.task == Task::classification) checks.scalar(1, targets, Scalar::int32);
    if (!plan.preprocessor.changes_nothing()) {
      reject(
          "step: a batch on the GPU is not preprocessed, but this trainer scales its data or "
          R"(renumbers its classes; pass the batch on the cpu, or set data.preprocess to "none")");
    }
    stream_.queue().wait_for(callers);
    learner_.engine().train_batch({inputs, targets});
    stream_.queue().hold_back(callers);
  }

  detail::Hardware hardware_;
  detail::MemoryPlan memory_;
  detail::Learner learner_;
  Stream& stream_ = learner_.stream();
  detail::Identity identity_;
  detail::Staging inputs_;
  detail::Staging targets_;
  detail::Staging weights_;
  Index recent_rows_ = 0;
};

Trainer::Trainer(const Config& config) {
  [[maybe_unused]] const std::future<void> device = detail::start_device(config);
  state_ = std::make_unique<State>(detail::plan_from_files(config));
}

Trainer::Trainer(const Config& config, const Data& train, const std::optional<Data>& validation,
                 const std::optional<Data>& test)
    : state_(std::make_unique<State>(detail::plan_from_memory(config, train, validation, test))) {}

Trainer::Trainer(const Config& config, const StepPlan& plan)
    : state_(std::make_unique<State>(detail::plan_for_steps(config, plan))) {}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::on_epoch(std::function<void(const EpochReport&)> callback) {
  state_->observers.after_epoch.push_back(std::move(callback));
}

void Trainer::on_progress(std::function<void(double)> callback) {
  state_->observers.within_epoch.push_back(std::move(callback));
}

void Trainer::stop() { state_->observers.stop_asked = true; }

Summary Trainer::fit(ExistingRun existing) { return state_->fit(existing); }

void Trainer::step(ConstView inputs, ConstView targets, CUstream_st* stream) {
  state_->step(inputs, targets, stream);
}

double Trainer::recent_loss() { return state_->recent_loss(); }

Model Trainer::model(Device device) {
  return Model(std::make_shared<detail::Predictor>(state_->snapshot(), device));
}

Config Trainer::config() const { return Config::parse(settings_json(state_->plan.settings)); }

const std::vector<std::string>& Trainer::notes() const { return state_->plan.notes; }

}  // namespace matchstick
