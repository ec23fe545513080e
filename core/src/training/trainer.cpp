#include <atomic>
#include <chrono>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>
#include <numeric>
#include <utility>

#include "core/src/data/sources.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/training/fused_engine.hpp"
#include "core/src/training/hardware.hpp"
#include "core/src/training/layered_engine.hpp"
#include "core/src/training/run_folder.hpp"
#include "kernels/src/operations/batches.hpp"
#include "kernels/src/runtime/backend.hpp"
#include "kernels/src/runtime/checks.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick {

using detail::Dataset;
using detail::Detail;
using detail::reject;

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

class Trainer::State {
 public:
  explicit State(detail::Plan made)
      : plan(std::move(made)),
        hardware_(choose_hardware(plan)),
        stream_(hardware_.device, hardware_.threads),
        parameters_(plan.architecture, hardware_.device),
        optimizer_(plan.settings.optimizer,
                   {plan.settings.schedule, plan.steps, plan.steps_per_epoch}, parameters_),
        engine_(make_engine()) {
    if (plan.weights) {
      parameters_.upload(stream_, *std::exchange(plan.weights, std::nullopt));
    } else {
      parameters_.initialize(stream_, seed());
      if (const std::vector<float>& bias = plan.output_bias; !bias.empty()) {
        const std::size_t last = plan.architecture.layers_before_loss() - 1;
        transfer(stream_, parameters_.views(last, parameters_.flat())[1],
                 {bias.data(), 1, std::ssize(bias)});
      }
    }
    engine_->reload_parameters();
    for (std::optional<Dataset>* set : {&plan.train, &plan.validation, &plan.test}) {
      if (*set) *set = to_device(stream_, std::move(**set));
    }
  }

  Summary fit(ExistingRun existing) {
    if (!plan.train) reject("fit: this trainer has no data, so it can only step");
    if (optimizer_.steps_taken() > 0)
      reject("fit: this trainer has already trained; make a new one");
    const Dataset& train = *plan.train;
    std::optional<detail::RunFolder> folder;
    if (!plan.settings.output.empty()) folder.emplace(plan.settings.output, existing);
    detail::Evaluator evaluator(parameters_, plan.preprocessor);
    Buffer order = make_order(train.rows());
    engine_->prepare(train.rows());
    check_weights_are_finite();

    const Clock::time_point start = Clock::now();
    Summary summary{training().text("device"), training().text("engine"),
                    training().text("precision")};
    run_epochs(train, order.view(), evaluator, summary, [&](const EpochReport& report) {
      if (folder) folder->add_epoch(report);
      for (const auto& callback : epoch_callbacks) callback(report);
    });
    summary.steps = optimizer_.steps_taken();
    summary.train_seconds = seconds_since(start);

    summary.train = evaluator.score(stream_, train, Detail::full);
    check_finite(summary.train.loss, "loss", summary.best_epoch);
    if (plan.validation)
      summary.validation = evaluator.score(stream_, *plan.validation, Detail::full);
    if (plan.test) summary.test = evaluator.score(stream_, *plan.test, Detail::full);
    if (folder) folder->finish(snapshot(), settings_json(plan.settings), summary);
    return summary;
  }

  void step(ConstView inputs, ConstView targets, CUstream_st* callers) {
    if (inputs.rows < 1 || inputs.rows > engine_->batch_size()) {
      reject("step: the batch has {} rows, but must have from 1 to {}; see training.batch_size",
             inputs.rows, engine_->batch_size());
    }
    if (optimizer_.schedule().has_ended(optimizer_.steps_taken())) {
      reject(
          "step: the cosine schedule ended after {} steps; plan more, or use the schedule constant",
          plan.steps);
    }
    if (inputs.device.is_cuda() || targets.device.is_cuda()) {
      step_on_device(inputs, targets, callers);
    } else {
      step_from_host(inputs, targets);
    }
  }

  double recent_loss() { return engine_->take_loss(); }

  detail::ModelData snapshot() {
    check_weights_are_finite();
    return {plan.architecture, plan.preprocessor, parameters_.download(stream_)};
  }

  detail::Plan plan;
  std::vector<std::function<void(const EpochReport&)>> epoch_callbacks;
  std::vector<std::function<void(double)>> progress_callbacks;
  std::atomic<bool> stop_asked = false;

 private:
  const Spec& training() const { return plan.settings.training; }
  std::uint64_t seed() const { return training().integer("seed"); }
  bool has_classes() const { return plan.preprocessor.task == Task::classification; }

  std::unique_ptr<detail::Engine> make_engine() {
    const detail::Engine::Options options{hardware_.batch_size, hardware_.precision, seed(),
                                          has_classes(),
                                          plan.train && !plan.train->weights.view().empty()};
    if (!hardware_.fused) {
      return std::make_unique<detail::LayeredEngine>(stream_, parameters_, optimizer_, options);
    }
    return std::make_unique<detail::FusedEngine>(stream_, parameters_, optimizer_, options,
                                                 *hardware_.fused);
  }

  /// Room for each epoch's order, or else the one order of all epochs.
  Buffer make_order(Index count) {
    Buffer order(hardware_.device, Scalar::int32, count, 1);
    if (training().flag("shuffle")) return order;
    std::vector<std::int32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    transfer(stream_, order.view(), {rows.data(), count, 1});
    stream_.synchronize();
    return order;
  }

  /// Leaves the best epoch's weights in place.
  void run_epochs(const Dataset& train, View order, detail::Evaluator& evaluator, Summary& summary,
                  const std::function<void(const EpochReport&)>& announce) {
    Buffer best = plan.validation ? parameters_.make_twin(Scalar::float32) : Buffer();
    double best_loss = INFINITY;
    const Index epochs = training().integer("epochs");
    const Index patience = training().has("patience") ? training().integer("patience") : epochs;
    do {
      const Clock::time_point start = Clock::now();
      EpochReport report = train_epoch(train, order, ++summary.epochs);
      if (plan.validation) {
        report.validation = evaluator.score(stream_, *plan.validation, Detail::quick);
        check_finite(report.validation->loss, "validation loss", report.epoch);
        report.best = report.validation->loss < best_loss;
        best_loss = std::min(best_loss, report.validation->loss);
        if (report.best) ops::copy(stream_, best.view(), parameters_.flat());
      }
      if (report.best) summary.best_epoch = report.epoch;
      report.seconds = seconds_since(start);
      announce(report);
    } while (summary.epochs < epochs && summary.epochs - summary.best_epoch < patience &&
             !stop_asked);

    if (summary.best_epoch != summary.epochs) {
      ops::copy(stream_, parameters_.flat(), best.view());
      engine_->reload_parameters();
    }
    stream_.synchronize();
  }

  EpochReport train_epoch(const Dataset& train, View order, Index epoch) {
    if (training().flag("shuffle")) {
      detail::random_permutation(stream_, order, {seed(), detail::shuffle_sequence}, epoch);
    }
    engine_->train_epoch(rows_of(train), order, [&](double share) {
      for (const auto& callback : progress_callbacks) callback(share);
    });
    sum_weights();  // before the wait for the loss, so that the device has no gap
    const Index steps = optimizer_.steps_taken();
    const EpochReport report{.epoch = epoch,
                             .epochs = training().integer("epochs"),
                             .steps = steps,
                             .loss = engine_->take_loss(),
                             .learning_rate = optimizer_.learning_rate(steps - 1),
                             .best = true};
    check_finite(report.loss, "loss", epoch);
    check_weight_sum(epoch);  // ReLU turns NaN into 0, so the loss may not show it
    return report;
  }

  void check_weights_are_finite() {
    sum_weights();
    check_weight_sum(0);
  }

  void sum_weights() { ops::sum(stream_, weight_sum_.view(), parameters_.flat()); }

  void check_weight_sum(Index epoch) {
    float total = 0;
    transfer(stream_, {&total, 1, 1}, weight_sum_.view());
    stream_.synchronize();
    check_finite(total, "weights' sum", epoch);
  }

  /// The epoch is 0 outside `fit`.
  void check_finite(double value, std::string_view what, Index epoch) const {
    if (std::isfinite(value)) return;
    detail::fail("training diverged {}: the {} is {}; lower optimizer.learning_rate (now {:g}){}",
                 epoch > 0 ? fmt::format("in epoch {}", epoch)
                           : fmt::format("by step {}", optimizer_.steps_taken()),
                 what, std::isnan(value) ? "NaN" : "infinite",
                 plan.settings.optimizer.number("learning_rate"),
                 plan.preprocessor.scales_inputs() ? "" : ", or scale the data");
  }

  void step_from_host(ConstView inputs, ConstView targets) {
    const detail::Samples samples =
        detail::pair_up(detail::table_of(inputs, "the batch's inputs"),
                        detail::table_of(targets, "the batch's targets"));
    const Dataset batch = plan.preprocessor.encode(samples);
    engine_->train_batch({staged(staged_.inputs, batch.inputs.view()),
                          staged(staged_.targets, batch.targets.view()),
                          staged(staged_.weights, batch.weights.view())});
  }

  /// A host view's rows on the device. CUDA has read pageable memory by the time a copy returns.
  ConstView staged(Buffer& staging, ConstView host) {
    if (!hardware_.device.is_cuda() || host.empty()) return host;
    if (staging.view().empty()) {
      staging = Buffer(hardware_.device, host.scalar, engine_->batch_size(), host.columns);
    }
    const View rows = staging.view().slice_rows(0, host.rows);
    transfer(stream_, rows, host);
    return rows;
  }

  void step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers) {
    const detail::Checks checks("step(inputs, targets)");
    checks.device(0, inputs, stream_);
    checks.device(1, targets, stream_);
    checks.shape(0, inputs, inputs.rows, plan.architecture.inputs());
    checks.shape(1, targets, inputs.rows, std::ssize(plan.preprocessor.targets));
    if (has_classes()) checks.scalar(1, targets, Scalar::int32);
    if (!plan.preprocessor.changes_nothing()) {
      reject(
          "step: a batch on the GPU is not preprocessed, but this trainer scales its data or "
          R"(renumbers its classes; pass the batch on the cpu, or set data.preprocess to "none")");
    }
    stream_.queue().wait_for(callers);
    engine_->train_batch({inputs, targets});
    stream_.queue().hold_back(callers);
  }

  detail::Hardware hardware_;
  Stream stream_;
  detail::Parameters parameters_;
  detail::Optimizer optimizer_;
  std::unique_ptr<detail::Engine> engine_;
  Buffer weight_sum_{hardware_.device, Scalar::float32, 1, 1};
  struct {
    Buffer inputs, targets, weights;
  } staged_;
};

Trainer::Trainer(const Config& config) {
  const std::future<void> device = detail::start_device(config);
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
  state_->epoch_callbacks.push_back(std::move(callback));
}

void Trainer::on_progress(std::function<void(double)> callback) {
  state_->progress_callbacks.push_back(std::move(callback));
}

void Trainer::stop() { state_->stop_asked = true; }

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
