#pragma once

#include <functional>
#include <map>

#include "core/src/engine/optimizer.hpp"
#include "core/src/model/evaluator.hpp"
#include "kernels/internal/store.hpp"

namespace matchstick::detail {

struct EngineOptions {
  Index batch_size = 1;
  Precision precision = Precision::full;
  bool classes = false;   ///< Whether the targets are an int32 column.
  bool weighted = false;  ///< Whether the rows have weights.
  bool streamed = false;  ///< Whether each chunk's rows are first copied to the device.
};

/// One of the networks that an engine trains side by side. Its architecture differs from the
/// others' at most in the options that `erase_shared_launch_options` erases, and in its loss's
/// options.
struct EngineMember {
  const Architecture* architecture;
  std::uint64_t seed;
};

/// What an engine works on. Everything that it refers to must outlive the engine.
struct EngineSetup {
  Stream& stream;
  Parameters& parameters;
  Optimizer& optimizer;
  EngineOptions options;
  std::span<const EngineMember> members;
};

/// Runs training steps on data that is on the device. The host only enqueues them, one *chunk* of
/// steps at a time. On a GPU, a chunk is one CUDA graph.
class Engine {
 public:
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  Index batch_size() const { return options_.batch_size; }
  Index rows_per_chunk() const { return states_.view().rows * options_.batch_size; }
  /// Call it after anything else has changed the parameters.
  virtual void reload_parameters() = 0;

  /// Records the chunks of an epoch of so many rows, so that no epoch has to allocate or load. Only
  /// this method records: a chunk of any other size is launched kernel by kernel.
  void prepare(Index rows);
  /// Trains on the rows that `order` lists, in a column for each member. There may be up to
  /// `rows_per_chunk()` of them.
  void train_chunk(const EncodedRows& data, ConstView order);
  /// Trains on one encoded batch, whose views may have any strides and type.
  void train_batch(const EncodedRows& batch);

  /// The losses of the rows that have been trained on. They add up until they are taken.
  LossSums& losses() { return losses_; }
  /// Waits for each member's sum of those losses, and starts again from 0.
  std::vector<double> take_loss_sums() { return losses_.take(stream_); }

 protected:
  static constexpr Index max_steps_per_chunk = max_stored_bytes / sizeof(StepState);

  /// Each member's losses add up in `loss_slots` places.
  Engine(const EngineSetup& setup, Index steps_per_chunk, Index loss_slots);

  /// Makes the rows that `order` lists the next chunk's. The data's buffers are contiguous.
  virtual void select_rows(const EncodedRows& data, ConstView order) = 0;
  /// Makes a copy of the batch the next chunk's rows.
  virtual void copy_batch(const EncodedRows& batch) = 0;
  /// Enqueues the steps of a chunk of so many rows.
  virtual void enqueue_chunk(Index rows) = 0;
  /// Gives a function that has the effect of `enqueue_chunk`, at less cost to the host.
  virtual std::function<void()> record_chunk(Index rows);

  Stream& stream() const { return stream_; }
  Optimizer& optimizer() const { return optimizer_; }
  const EngineOptions& options() const { return options_; }
  /// Gives the state of each step of the chunk, on the device.
  const StepState* states() const { return static_cast<const StepState*>(states_.view().data); }
  /// Says how that step of the chunk, on so many rows, scales the first member's gradients.
  StepScaling scaling_of(Index step, Index rows) const;

 private:
  void launch_chunk(Index rows);

  Stream& stream_;
  Optimizer& optimizer_;
  EngineOptions options_;
  Buffer states_;
  LossSums losses_;
  std::map<Index, std::function<void()>> recorded_;  ///< The key is the chunk's number of rows.
};

/// Gives as many steps as share out the cost of a launch, while their batches still fit the L2
/// cache.
Index cached_steps(Device device, const Graph& graph, Index batch_size);

/// Room on the device for the targets and weights that go with some rows of inputs.
class TargetBuffers {
 public:
  TargetBuffers(Device device, const EngineOptions& options, Index rows, Index outputs);

  View targets(Index first, Index rows) { return targets_.view().slice_rows(first, rows); }
  /// The view is empty if the rows have no weights.
  View weights(Index first, Index rows);
  void gather(Stream& stream, const EncodedRows& data, ConstView order);
  void copy(Stream& stream, const EncodedRows& batch);

 private:
  Buffer targets_;
  Buffer weights_;
};

}  // namespace matchstick::detail
