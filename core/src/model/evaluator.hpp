#pragma once

#include <matchstick/core/summary.hpp>

#include "core/src/model/metrics.hpp"
#include "layers/internal/cpu_inference.hpp"
#include "layers/internal/network.hpp"

namespace matchstick::detail {

/// Views of encoded rows.
struct EncodedRows {
  ConstView inputs;
  ConstView targets;
  ConstView weights;                      ///< empty for all ones
  const OneHotLayout* one_hot = nullptr;  ///< if it is set, the inputs hold categories as indices
};

inline EncodedRows rows_of(const Dataset& data) {
  return {data.inputs.view(), data.targets.view(), data.weights.view(), data.one_hot.get()};
}

/// Brings rows of one type and width to a stream's device, unless they are there. CUDA has read
/// pageable memory by the time a copy returns.
class Staging {
 public:
  ConstView put(Stream& stream, ConstView rows);

 private:
  Buffer buffer_;
};

/// Gives enough rows to fill a GPU, or to occupy a CPU's threads while they stay in its cache.
Index rows_scored_at_once(const Architecture& architecture, Device device);

/// Row losses that add up on the device, each in a place of its own, so that no atomics are needed.
class LossSums {
 public:
  LossSums(Device device, Index max_rows, Index members = 1);

  /// A column with a place for each row's loss.
  View rows(Index member = 0) { return rows_.view().slice_rows(member, 1).transposed(); }
  /// Waits for each member's total, and starts again from 0.
  std::vector<double> take(Stream& stream);
  /// Does the same without waiting. It writes the totals to a float64 column on the device.
  void move_totals(Stream& stream, View totals);

 private:
  Buffer rows_;
  Buffer totals_;
};

/// Runs networks of one shape forward in float32, over any number of rows, and averages their
/// outputs. `members` has a row of weights for each network, laid out like the parameters.
class Evaluator {
 public:
  /// The parameters and the preprocessor must outlive it.
  Evaluator(Parameters& parameters, const Preprocessor& preprocessor);

  /// Predicts encoded inputs that are on the CPU or the stream's device.
  Predictions predict(Stream& stream, ConstView members, ConstView inputs) {
    return run(stream, members, {inputs}, {});
  }
  /// This form doesn't allocate. The predictions lie in `results`, which is contiguous float32 on
  /// the CPU.
  Predictions predict(Stream& stream, ConstView members, ConstView inputs, View results);
  /// Scores a dataset on the CPU or the stream's device. The loss is the architecture's, unless
  /// another of its type is given.
  Scores score(Stream& stream, ConstView members, const Dataset& dataset, ScoreDetail detail,
               const Spec* loss = nullptr);

 private:
  Predictions run(Stream& stream, ConstView members, const EncodedRows& data, const Spec* loss);
  void run_into(View results, Stream& stream, ConstView members, const EncodedRows& data,
                LossFunction* loss);
  /// Gives the values that the loss takes, if they are wanted.
  ConstView run_one(Stream& stream, ConstView member, ConstView inputs, View results,
                    bool for_loss = false);
  void run_all(Stream& stream, ConstView members, ConstView inputs, View results);
  /// What the loss takes, on the device, for an ensemble's mean outputs.
  ConstView before_loss(Stream& stream, ConstView mean);

  const Architecture& architecture_;
  const Preprocessor& preprocessor_;
  Index max_rows_;
  std::optional<CpuInference> fused_;
  /// These two serve a GPU, and a user's own layers.
  std::optional<Network> network_;
  Network::Padded inputs_;
  Buffer outputs_;               ///< without padding, so that they cross to the host in one piece
  std::vector<float> scratch_;   ///< on the host, in the shape of an ensemble's outputs
  std::vector<float> expanded_;  ///< on the host, for a block of one-hot rows
  LossSums losses_;
  Staging targets_;
  Staging weights_;
};

}  // namespace matchstick::detail
