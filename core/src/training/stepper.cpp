#include "core/src/training/stepper.hpp"

#include <utility>

#include "core/src/preprocess/sources.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/streams.hpp"

namespace matchstick::detail {

void Stepper::prepare() {
  engine_.prepare(engine_.batch_size());
  if (stream_.device().is_cuda()) predictor();
}

void Stepper::check_batch_size(std::string_view method, Index rows) const {
  if (rows >= 1 && rows <= engine_.batch_size()) return;
  reject("{}: the batch has {} rows, but must have from 1 to {}; see training.batch_size", method,
         rows, engine_.batch_size());
}

void Stepper::check_schedule(std::string_view method) const {
  if (!learner_.optimizer().schedule_has_ended()) return;
  reject("{}: the cosine schedule ended after {} steps; plan more, or use the schedule constant",
         method, plan_.steps);
}

void Stepper::step(ConstView inputs, ConstView targets, CUstream_st* callers_stream) {
  check_batch_size("step", inputs.rows);
  check_schedule("step");
  if (inputs.device.is_cuda() || targets.device.is_cuda()) {
    step_on_device(inputs, targets, callers_stream);
  } else {
    step_from_host(inputs, targets);
  }
}

void Stepper::step_from_host(ConstView inputs, ConstView targets) {
  const Preprocessor& preprocessor = plan_.preprocessor;
  step(
      preprocessor.encode(pair_up(table_of(inputs, "the batch's inputs", preprocessor.missing),
                                  table_of(targets, "the batch's targets", preprocessor.missing))));
}

void Stepper::step(const Dataset& dataset) {
  const EncodedRows all = rows_of(dataset);
  for (Index first = 0; first < dataset.rows(); first += engine_.batch_size()) {
    check_schedule("step");
    const Index count = std::min(engine_.batch_size(), dataset.rows() - first);
    const auto part = [&](ConstView view) {
      return view.empty() ? view : view.slice_rows(first, count);
    };
    train_or_skip({inputs_.put(stream_, part(all.inputs)), targets_.put(stream_, part(all.targets)),
                   weights_.put(stream_, part(all.weights))});
  }
}

void Stepper::step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers_stream) {
  const Checks checks("step(inputs, targets)");
  checks.device(0, inputs, stream_);
  checks.device(1, targets, stream_);
  checks.shape(0, inputs, inputs.rows, plan_.architecture.inputs());
  checks.shape(1, targets, inputs.rows, std::ssize(plan_.preprocessor.targets));
  if (plan_.preprocessor.task == Task::classification) checks.scalar(1, targets, Scalar::int32);
  if (!plan_.preprocessor.changes_nothing()) {
    reject(
        "step: a batch on the GPU is not preprocessed, but this trainer scales its data or "
        R"(renumbers its classes; pass the batch on the cpu, or set data.preprocess to "none")");
  }
  in_order_of(callers_stream, stream_, [&] { train_or_skip({inputs, targets}); });
}

void Stepper::train_or_skip(const EncodedRows& batch) {
  guard_.run(batch.inputs.rows, [&] { engine_.train_batch(batch); });
  rows_given_ += batch.inputs.rows;
}

void Stepper::forward(ConstView inputs, View outputs, CUstream_st* callers_stream) {
  check_batch_size("forward", inputs.rows);
  if (!plan_.preprocessor.changes_nothing()) {
    reject(
        "forward: runs the network alone, but this trainer scales its data or renumbers its "
        R"(classes; use a StepPlan, or set data.preprocess to "none")");
  }
  in_order_of(callers_stream, stream_, [&] { external().forward(inputs, outputs); });
}

void Stepper::backward(ConstView output_gradient, View input_gradient,
                       CUstream_st* callers_stream) {
  in_order_of(callers_stream, stream_,
              [&] { external().backward(output_gradient, input_gradient); });
}

void Stepper::update() {
  check_schedule("update");
  external().update(guard_);
}

DevicePredictor& Stepper::predictor() {
  if (predictor_) return *predictor_;
  // Without data, "auto" never gives fp16, so it is the user who has allowed it.
  const bool allows_fp16 =
      !plan_.sets->train && plan_.settings.training.text("precision") == "fp16";
  return predictor_.emplace(stream_, learner_.parameters(), plan_.preprocessor, allows_fp16);
}

void Stepper::predict(ConstView rows, View out, CUstream_st* callers_stream) {
  if (rows.device == stream_.device()) return predictor().predict(rows, out, callers_stream);
  Buffer own_rows(stream_.device(), Scalar::float64, rows.rows, rows.columns);
  Buffer own_out(stream_.device(), Scalar::float64, out.rows, out.columns);
  copy_across(stream_, own_rows.view(), rows);
  predictor().predict(own_rows.view(), own_out.view(), callers_stream);
  copy_across(stream_, out, own_out.view());
  stream_.synchronize();
}

void Stepper::set_learning_rate(double rate) {
  const double configured = learner_.optimizer().rule(0).learning_rate;
  if (!std::isfinite(rate) || rate < 0)
    reject("set_learning_rate: the rate must be 0 or more, but is {}", rate);
  if (configured == 0)
    reject("set_learning_rate: needs a config whose optimizer.learning_rate is above 0");
  learner_.optimizer().set_rate_factor(rate / configured);
}

double Stepper::recent_loss() {
  const Index trained = rows_given_ - static_cast<Index>(guard_.undone().rows);
  const auto rows = static_cast<double>(trained - std::exchange(rows_reported_, trained));
  return static_cast<float>(engine_.take_loss_sums()[0] / rows);
}

}  // namespace matchstick::detail
