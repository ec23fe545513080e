#include "core/src/engine/engine.hpp"

#include <algorithm>
#include <array>
#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/batches.hpp"

namespace matchstick::detail {

Engine::Engine(Stream& stream, Optimizer& optimizer, const Options& options, Index steps_per_run,
               Index loss_slots)
    : stream_(stream),
      optimizer_(optimizer),
      options_(options),
      states_(stream.device(), Scalar::int32, steps_per_run,
              sizeof(StepState) / sizeof(std::int32_t)),
      losses_(stream.device(), loss_slots, optimizer.first_moments().rows) {}

void Engine::prepare(Index rows) {
  take_loss_sums();  // which loads its kernels
  record_run(std::min(rows, rows_per_run()));
  if (const Index rest = rows % rows_per_run(); rest > 0) record_run(rest);
}

void Engine::train_run(const EncodedRows& data, ConstView order) {
  select(data, order);
  launch_run(order.rows);
}

void Engine::train_batch(const EncodedRows& batch) {
  take(batch);
  launch_run(batch.inputs.rows);
}

void Engine::launch_run(Index rows) {
  record_run(rows);
  std::array<StepState, max_steps_per_run> all_states{};
  const auto states = std::span(all_states).first((rows - 1) / options_.batch_size + 1);
  for (StepState& state : states) state = optimizer_.next_step();
  store(stream_, states_.view().data, std::as_bytes(states));
  if (const auto graph = graphs_.find(rows); graph != graphs_.end()) {
    graph->second();
  } else {
    enqueue_run(rows);
  }
}

void Engine::record_run(Index rows) {
  constexpr std::size_t max_graphs = 8;  // a caller's batches may be of any number of sizes
  if (graphs_.contains(rows) || graphs_.size() == max_graphs) return;
  graphs_.emplace(rows, stream_.queue().record([this, rows] { enqueue_run(rows); }));
}

Index cached_steps(Device device, const Architecture& architecture, Index batch_size) {
  constexpr Index cached_values = Index{1} << 22;
  constexpr Index most = 32;
  const Index values = batch_size * (architecture.inputs() + architecture.outputs());
  return device.is_cuda() ? std::clamp<Index>(cached_values / values, 1, most) : 1;
}

TargetBuffers::TargetBuffers(Device device, const Engine::Options& options, Index rows,
                             Index outputs)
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
