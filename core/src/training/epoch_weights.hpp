#pragma once

#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

/// The weights that each epoch of a *round* offers for validation, with a row for each member. They
/// are the trained weights, or their running average if `training.average` is set. A round is the
/// epochs that are enqueued together, which are numbered from 1. Number 0 is the one before them.
class EpochWeights {
 public:
  /// Both references must outlive it.
  EpochWeights(Stream& stream, Parameters& parameters, double average, Index max_epochs)
      : stream_(stream), parameters_(parameters), average_(average) {
    if (averages() || max_epochs > 1) {
      stack_ = Buffer(stream.device(), Scalar::float32, (max_epochs + 1) * members(),
                      parameters.flat().columns);
    }
  }

  bool averages() const { return average_ > 0; }
  /// Starts a round after this epoch of the last one.
  void start_round(Index previous);
  /// Takes the trained weights as those of the round's epoch `number`, which is the run's `epoch`.
  void record(Index number, Index epoch);
  View of(Index first_number, Index count = 1);

 private:
  Index members() const { return parameters_.flat().rows; }

  Stream& stream_;
  Parameters& parameters_;
  double average_;
  Buffer stack_;  ///< It is empty if the trained weights themselves will do.
};

}  // namespace matchstick::detail
