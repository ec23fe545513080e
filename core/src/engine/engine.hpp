#pragma once

#include <functional>
#include <map>

#include "core/src/engine/optimizer.hpp"
#include "core/src/model/evaluator.hpp"
#include "kernels/internal/store.hpp"

namespace matchstick::detail {

/// Runs training steps on data that is on the device. The host only enqueues, one *run* of steps at
/// a time; on a GPU, a run is one CUDA graph. The fused engine trains several members at once.
class Engine {
 public:
  struct Options {
    Index batch_size = 1;
    Precision precision = Precision::full;
    bool classes = false;   ///< whether the targets are an int32 column
    bool weighted = false;  ///< whether the rows have weights
    bool streamed = false;  ///< whether each run's rows are copied to the device first
  };

  /// A member's own architecture, which differs from the others' at most in its dropout rates and
  /// its loss's options.
  struct Trainee {
    const Architecture* architecture;
    std::uint64_t seed;
  };

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  Index batch_size() const { return options_.batch_size; }
  /// Call it after anything else has changed the parameters.
  virtual void reload_parameters() = 0;
  /// Records the graphs for epochs of this many rows, so that no epoch has to allocate or load.
  void prepare(Index rows);
  Index rows_per_run() const { return states_.view().rows * options_.batch_size; }
  /// Trains on the rows that `order` lists, up to `rows_per_run()` of them, in a column for each
  /// member.
  void train_run(const EncodedRows& data, ConstView order);
  /// Trains on one encoded batch, whose views may have any strides and type.
  void train_batch(const EncodedRows& batch);
  /// Waits for each member's sum of the losses of the rows trained on since the last call.
  std::vector<double> take_loss_sums() { return losses_.take(stream_); }

 protected:
  static constexpr Index max_steps_per_run = max_stored_bytes / sizeof(StepState);

  /// The stream and the optimizer must outlive the engine. Losses add up in `loss_slots` places.
  Engine(Stream& stream, Optimizer& optimizer, const Options& options, Index steps_per_run,
         Index loss_slots);

  /// Makes the rows that `order` lists the next run's. The data's buffers are contiguous.
  virtual void select(const EncodedRows& data, ConstView order) = 0;
  /// Makes a copy of the batch the next run's.
  virtual void take(const EncodedRows& batch) = 0;
  /// Enqueues the steps of a run of so many rows.
  virtual void enqueue_run(Index rows) = 0;

  Stream& stream() const { return stream_; }
  Optimizer& optimizer() const { return optimizer_; }
  const Options& options() const { return options_; }
  /// On the device: one for each step of the run.
  const StepState* states() const { return static_cast<const StepState*>(states_.view().data); }
  View losses(Index member) { return losses_.rows(member); }

 private:
  void launch_run(Index rows);
  void record_run(Index rows);

  Stream& stream_;
  Optimizer& optimizer_;
  Options options_;
  Buffer states_;
  LossSums losses_;
  std::map<Index, std::function<void()>> graphs_;  ///< by the rows of their run
};

/// As many steps as share out the cost of a launch, while their batches still fit the L2 cache.
Index cached_steps(Device device, const Architecture& architecture, Index batch_size);

/// Room on the device for the targets and weights that go with some rows of inputs.
class TargetBuffers {
 public:
  TargetBuffers(Device device, const Engine::Options& options, Index rows, Index outputs);

  View targets(Index first, Index rows) { return targets_.view().slice_rows(first, rows); }
  /// Empty if the rows have no weights.
  View weights(Index first, Index rows);
  void gather(Stream& stream, const EncodedRows& data, ConstView order);
  void copy(Stream& stream, const EncodedRows& batch);

 private:
  Buffer targets_;
  Buffer weights_;
};

}  // namespace matchstick::detail
