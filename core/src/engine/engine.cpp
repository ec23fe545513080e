#include "core/src/engine/engine.hpp"

#include <algorithm>
#include <array>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/batches.hpp"

namespace matchstick::detail {

Engine::Engine(const EngineSetup& setup, Index steps_per_chunk, Index loss_slots)
    : stream_(setup.stream),
      optimizer_(setup.optimizer),
      options_(setup.options),
      states_(stream_.device(), Scalar::int32, steps_per_chunk,
              sizeof(StepState) / sizeof(std::int32_t)),
      losses_(stream_.device(), loss_slots, std::ssize(setup.members)) {}

void Engine::prepare(Index rows) {
  take_loss_sums();  // This loads its kernels.
  for (const Index size : {std::min(rows, rows_per_chunk()), rows % rows_per_chunk()}) {
    if (size > 0 && !recorded_.contains(size)) recorded_.emplace(size, record_chunk(size));
  }
}

std::function<void()> Engine::record_chunk(Index rows) {
  return stream_.queue().record([this, rows] { enqueue_chunk(rows); });
}

void Engine::train_chunk(const EncodedRows& data, ConstView order) {
  select_rows(data, order);
  launch_chunk(order.rows);
}

void Engine::train_batch(const EncodedRows& batch) {
  copy_batch(batch);
  launch_chunk(batch.inputs.rows);
}

StepScaling Engine::scaling_of(Index step, Index rows) const {
  if (options_.precision != Precision::fp16) return {};
  return {optimizer_.gradient_peaks(0), &states()[step].step, static_cast<float>(rows)};
}

void Engine::launch_chunk(Index rows) {
  std::array<StepState, max_steps_per_chunk> all_states{};
  const auto states = std::span(all_states).first(divide_up(rows, options_.batch_size));
  for (StepState& state : states) state = optimizer_.next_step();
  store(stream_, states_.view().data, std::as_bytes(states));
  if (const auto recorded = recorded_.find(rows); recorded != recorded_.end()) {
    recorded->second();
  } else {
    enqueue_chunk(rows);
  }
}

Index cached_steps(Device device, const Graph& graph, Index batch_size) {
  constexpr Index cached_values = Index{1} << 22;
  constexpr Index max_steps = 32;
  const Index values = batch_size * (graph.inputs() + graph.outputs());
  return device.is_cuda() ? std::clamp<Index>(cached_values / values, 1, max_steps) : 1;
}

TargetBuffers::TargetBuffers(Device device, const EngineOptions& options, Index rows, Index outputs)
    : targets_(device, options.classes ? Scalar::int32 : Scalar::float32, rows,
               options.classes ? 1 : outputs) {
  if (options.weighted) weights_ = Buffer(device, Scalar::float32, rows, 1);
}

View TargetBuffers::weights(Index first, Index rows) {
  return weights_.view().empty() ? View() : weights_.view().slice_rows(first, rows);
}

void TargetBuffers::gather(Stream& stream, const EncodedRows& data, ConstView order) {
  gather_rows(stream, targets(0, order.rows), data.targets, order);
  if (const View to = weights(0, order.rows); !to.empty()) {
    gather_rows(stream, to, data.weights, order);
  }
}

void TargetBuffers::copy(Stream& stream, const EncodedRows& batch) {
  ops::convert(stream, targets(0, batch.inputs.rows), batch.targets);
  const View to = weights(0, batch.inputs.rows);
  if (to.empty()) return;
  if (batch.weights.empty()) {
    ops::fill(stream, to, 1);
  } else {
    ops::copy(stream, to, batch.weights);
  }
}

}  // namespace matchstick::detail
