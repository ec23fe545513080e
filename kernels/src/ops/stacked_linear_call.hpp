#pragma once

#include "kernels/internal/scalars.hpp"
#include "kernels/internal/stacked_linear.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// A thread computes one unit for a block of rows, so that it loads each weight once for all of
/// them. The products are too small for cuBLASLt, whose sums would also depend on the size of the
/// stack.
struct StackedLinearCall {
  static constexpr int block = StackedLinear::row_block;

  Matrix<float> outputs;
  Matrix<const float> inputs;
  Matrix<const float> weights;
  const float* bias;
  Index rows;
  Index width;
  Index units;
  Index blocks_per_network;
  Index network_stride;

  struct Sums {
    float of_row[block];
  };

  MATCHSTICK_HD Sums load(Index row_block, Index unit) const {
    const Index offset = row_block / blocks_per_network * network_stride;
    const float* own_weights = weights.data + offset + unit * weights.row_stride;
    Sums sums;
    for (float& sum : sums.of_row) sum = bias[offset + unit];
    for (Index i = 0; i < width; ++i) {
      for (int row = 0; row < block; ++row) {
        sums.of_row[row] += own_weights[i] * inputs(row_block * block + row, i);
      }
    }
    return sums;
  }
  MATCHSTICK_HD void store(Index row_block, Index unit, const Sums& sums) const {
    for (int row = 0; row < block; ++row)
      outputs.set(row_block * block + row, unit, sums.of_row[row]);
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<1>(stream, rows / block, units, *this);
  }
};

}  // namespace matchstick::detail
