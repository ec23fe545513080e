#pragma once

#include <deque>

#include "layers/internal/block_network.hpp"

namespace matchstick::detail {

/// Runs a graph forward on the CPU, with the fused engine's kernels. It allocates only when it uses
/// more threads than before.
class CpuInference {
 public:
  /// The parameters must outlive it. Their graph has no node that `needs_whole_batch`.
  explicit CpuInference(Parameters& layout);

  /// `parameters` is one row in that layout. The matrices are float32, in contiguous rows. Unless
  /// `before_loss` is empty, it gets the values that the loss takes.
  void run(Stream& stream, ConstView parameters, ConstView inputs, View outputs, View before_loss);

 private:
  Parameters& layout_;
  Index block_rows_;
  std::deque<BlockNetwork> networks_;  ///< Each thread has its own.
};

}  // namespace matchstick::detail
