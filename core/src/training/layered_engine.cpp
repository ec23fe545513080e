#include "core/src/training/layered_engine.hpp"

#include <algorithm>
#include <array>
#include <matchstick/kernels/copy.hpp>
#include <utility>

#include "kernels/src/operations/batches.hpp"
#include "kernels/src/runtime/backend.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {
namespace {

/// As many steps as share out the cost of a launch, while their batches still fit the L2 cache.
Index steps_per_run(Device device, const Architecture& architecture, Index batch_size) {
  constexpr Index cached_values = Index{1} << 22;
  const Index values = batch_size * (architecture.inputs() + architecture.outputs());
  return device.is_cuda() ? std::clamp<Index>(cached_values / values, 1, max_step_states) : 1;
}

}  // namespace

LayeredEngine::LayeredEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                             const Options& options)
    : stream_(stream),
      optimizer_(optimizer),
      options_(options),
      network_(parameters, {options.batch_size, options.precision, /*with_gradients=*/true}),
      layers_before_loss_(parameters.architecture().layers_before_loss()),
      steps_per_run_(steps_per_run(stream.device(), parameters.architecture(), options.batch_size)),
      inputs_(network_.make_inputs(steps_per_run_ * options.batch_size)),
      targets_(stream.device(), options.classes ? Scalar::int32 : Scalar::float32,
               inputs_.view.rows, options.classes ? 1 : parameters.architecture().outputs()),
      states_(stream.device(), Scalar::int32, steps_per_run_,
              sizeof(StepState) / sizeof(std::int32_t)),
      losses_(stream.device(), options.batch_size) {
  for (std::size_t layer = layers_before_loss_; layer-- > 0;) {
    if (parameters.range(layer).size > 0) trained_layers_.push_back(layer);
  }
  if (trained_layers_.empty()) reject("model.layers: has nothing to train; add a dense layer");
  if (stream.device().is_cuda()) side_stream_.emplace(stream.device());
  reload_parameters();
}

Index LayeredEngine::rows_in_run(Index rows_left) const {
  return std::min(rows_left, inputs_.view.rows);
}

void LayeredEngine::prepare(Index rows) {
  record_run(rows_in_run(rows));
  if (const Index rest = rows % inputs_.view.rows; rest > 0) record_run(rest);
}

void LayeredEngine::train_epoch(const Dataset& data, ConstView order,
                                const std::function<void(double)>& progress) {
  for (Index done = 0; done < order.rows;) {
    const Index rows = rows_in_run(order.rows - done);
    const ConstView chosen = order.slice_rows(done, rows);
    gather_rows(stream_, inputs_.view.slice_rows(0, rows), data.inputs.view(), chosen);
    gather_rows(stream_, targets_.view().slice_rows(0, rows), data.targets.view(), chosen);
    launch_run(rows);
    done += rows;
    progress(static_cast<double>(done) / static_cast<double>(order.rows));
  }
}

void LayeredEngine::train_batch(ConstView inputs, ConstView targets) {
  ops::convert(stream_, inputs_.view.slice_rows(0, inputs.rows), inputs);
  ops::convert(stream_, targets_.view().slice_rows(0, inputs.rows), targets);
  launch_run(inputs.rows);
}

double LayeredEngine::take_loss() {
  return losses_.take(stream_) / static_cast<double>(std::exchange(rows_in_loss_, 0));
}

void LayeredEngine::launch_run(Index rows) {
  record_run(rows);
  std::array<StepState, max_step_states> all_states{};
  const auto states = std::span(all_states).first((rows - 1) / options_.batch_size + 1);
  for (StepState& state : states) state = optimizer_.next_step();
  store_step_states(stream_, static_cast<StepState*>(states_.view().data), states);
  if (const auto graph = graphs_.find(rows); graph != graphs_.end()) {
    graph->second();
  } else {
    enqueue_run(rows);
  }
  rows_in_loss_ += rows;
}

void LayeredEngine::record_run(Index rows) {
  constexpr std::size_t most_graphs = 8;  // a caller's batches may be of any number of sizes
  if (graphs_.contains(rows) || graphs_.size() == most_graphs) return;
  graphs_.emplace(rows, stream_.queue().record([this, rows] { enqueue_run(rows); }));
}

void LayeredEngine::enqueue_run(Index rows) {
  const auto* state = static_cast<const StepState*>(states_.view().data);
  for (Index first = 0; first < rows; first += options_.batch_size, ++state) {
    const Index count = std::min(options_.batch_size, rows - first);
    enqueue_step({inputs_.view.slice_rows(first, count), targets_.view().slice_rows(first, count),
                  /*training=*/true, options_.seed, &state->step},
                 state);
  }
}

void LayeredEngine::enqueue_step(const Batch& batch, const StepState* state) {
  network_.forward(stream_, batch);
  network_.loss(stream_, batch, losses_.rows());

  // The main stream carries the gradient down the layers, and the side stream does the rest beside
  // it. A layer's update comes one turn late, when the main stream is done with its weights.
  Stream& side = side_stream_ ? *side_stream_ : stream_;
  std::size_t above = layers_before_loss_;
  std::optional<std::size_t> due;
  for (const std::size_t layer : trained_layers_) {
    while (--above > layer) network_.backward(stream_, batch, above);
    side.wait_for(stream_);
    if (due) optimizer_.update(side, network_, *due, state);
    if (layer == trained_layers_.back()) {  // the main stream has nothing else left to do
      network_.parameter_gradients(stream_, batch, layer);
      optimizer_.update(stream_, network_, layer, state);
    } else {
      network_.parameter_gradients(side, batch, layer);
      network_.backward(stream_, batch, layer);
      due = layer;
    }
  }
  stream_.wait_for(side);
}

}  // namespace matchstick::detail
