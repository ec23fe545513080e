#include "core/src/training/epoch_weights.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/layer_ops.hpp"

namespace matchstick::detail {

void EpochWeights::start_round(Index previous) {
  if (averages() && previous > 0) ops::copy(stream_, of(0), of(previous));
}

void EpochWeights::record(Index number, Index epoch) {
  if (stack_.view().empty()) return;
  if (!averages() || epoch == 1) return ops::copy(stream_, of(number), parameters_.flat());
  // The newest epoch's share falls as the run goes on, so the average spans ever more epochs.
  const double share = 1 / (1 + average_ * static_cast<double>(epoch - 1));
  multiply_add(stream_, of(number), of(number - 1), 1 - share, 0.0);
  multiply_add(stream_, of(number), parameters_.flat(), share, of(number));
}

View EpochWeights::of(Index first_number, Index count) {
  if (stack_.view().empty()) return parameters_.flat();
  return stack_.view().slice_rows(first_number * members(), count * members());
}

}  // namespace matchstick::detail
