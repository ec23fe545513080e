#pragma once

#include <matchstick/core/summary.hpp>

#include "core/src/model/metrics.hpp"
#include "layers/src/network.hpp"

namespace matchstick::detail {

/// Encoded rows.
struct Rows {
  ConstView inputs;
  ConstView targets;
  ConstView weights;  ///< empty for all ones
};

inline Rows rows_of(const Dataset& data) {
  return {data.inputs.view(), data.targets.view(), data.weights.view()};
}

/// Brings rows of one type and width to a stream's device, unless they are there. CUDA has read
/// pageable memory by the time a copy returns.
class Staging {
 public:
  ConstView put(Stream& stream, ConstView rows);

 private:
  Buffer buffer_;
};

/// Enough rows to fill a GPU, or few enough to stay in a CPU's cache.
Index rows_scored_at_once(const Architecture& architecture, Device device);

/// Row losses that add up on the device, each in a place of its own, so that no atomics are needed.
class LossSum {
 public:
  LossSum(Device device, Index most_rows);

  View rows() { return rows_.view(); }
  /// Waits for the total, and starts again from 0.
  double take(Stream& stream);

 private:
  Buffer rows_;
  Buffer total_;
};

/// Runs a network forward in float32, over any number of rows.
class Evaluator {
 public:
  /// The parameters and the preprocessor must outlive it.
  Evaluator(Parameters& parameters, const Preprocessor& preprocessor);

  /// The inputs are encoded, and on the CPU or the stream's device.
  Predictions predict(Stream& stream, ConstView inputs) { return run(stream, {inputs}); }
  /// So is the dataset.
  Scores score(Stream& stream, const Dataset& dataset, Detail detail);

 private:
  Predictions run(Stream& stream, const Rows& data);

  const Architecture& architecture_;
  const Preprocessor& preprocessor_;
  Index most_rows_;
  Network network_;
  Network::Padded inputs_;
  Buffer outputs_;  ///< without padding, so that they cross to the host in one piece
  LossSum losses_;
  Staging targets_;
  Staging weights_;
};

}  // namespace matchstick::detail
