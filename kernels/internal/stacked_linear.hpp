#pragma once

#include <matchstick/kernels/stream.hpp>

namespace matchstick::detail {

/// One dense layer of many networks, in float32. Each network has equally many rows of `inputs` and
/// `outputs`, one network after another.
struct StackedLinear {
  /// A network's rows must be a multiple of this.
  static constexpr Index row_block = 8;

  View outputs;
  ConstView inputs;
  ConstView weights;  ///< The first network's, as [units, inputs].
  ConstView bias;     ///< The first network's.
  Index networks = 1;
  Index network_stride = 0;  ///< The distance from one network's parameters to the next one's.
};

/// A network's outputs have the same bits however many networks are stacked with it.
void stacked_linear(Stream& stream, const StackedLinear& layer);

}  // namespace matchstick::detail
