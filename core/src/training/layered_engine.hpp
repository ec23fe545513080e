#pragma once

#include <functional>
#include <map>

#include "core/src/model/evaluator.hpp"
#include "core/src/training/optimizer.hpp"

namespace matchstick::detail {

/// Trains any network, one layer after another. The host only enqueues: a *run* of steps is one
/// gather of all its batches and, on a GPU, one CUDA graph.
class LayeredEngine {
 public:
  struct Options {
    Index batch_size = 1;
    Precision precision = Precision::full;
    std::uint64_t seed = 0;
    bool classes = false;  ///< whether the targets are an int32 column
  };

  /// Everything passed in must outlive the engine.
  LayeredEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                const Options& options);

  Index batch_size() const { return options_.batch_size; }
  /// Call it after anything else has changed the parameters.
  void reload_parameters() { network_.round_parameters(stream_); }
  /// Records the graphs for epochs of this many rows, so that no epoch has to allocate.
  void prepare(Index rows);
  /// Trains once on the rows that `order` lists, and reports the share that it has enqueued.
  void train_epoch(const Dataset& data, ConstView order,
                   const std::function<void(double)>& progress);
  /// Trains on one encoded batch that is on the device.
  void train_batch(ConstView inputs, ConstView targets);
  /// Waits for the mean loss of the rows trained on since the last call. NaN if there were none.
  double take_loss();

 private:
  Index rows_in_run(Index rows_left) const;
  void launch_run(Index rows);
  void record_run(Index rows);
  void enqueue_run(Index rows);
  void enqueue_step(const Batch& batch, const StepState* state);

  Stream& stream_;
  std::optional<Stream> side_stream_;
  Optimizer& optimizer_;
  Options options_;
  Network network_;
  std::vector<std::size_t> trained_layers_;  ///< those with parameters, last first
  std::size_t layers_before_loss_;
  Index steps_per_run_;
  Network::Padded inputs_;  ///< a run's batches, one after another
  Buffer targets_;
  Buffer states_;  ///< a `StepState` for each step of a run
  LossSum losses_;
  Index rows_in_loss_ = 0;
  std::map<Index, std::function<void()>> graphs_;  ///< by the rows of their run
};

}  // namespace matchstick::detail
