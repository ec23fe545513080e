#pragma once

// The tables and the shared memory of the resident and persistent forms. Offsets count bytes.

#include "kernels/src/cuda/fused/planning/tile.hpp"

namespace matchstick::detail::fused {

/// These forms pad every hidden layer to this many tiles, and have one tile of outputs.
inline constexpr int resident_width = 4;
inline constexpr int resident_hidden_layers = 4;
/// Two warpgroups take rows through the network, and a third sums the weights' gradient.
inline constexpr int row_warpgroups = 2;
inline constexpr int warpgroup_rows = 4 * tile_side;
inline constexpr int resident_warps = 4 * (row_warpgroups + 1);
inline constexpr int resident_threads = resident_warps * lanes;
/// A row of weights is 16 vectors, and four rows have a vector of biases.
inline constexpr int max_vectors_per_thread =
    divide_up((resident_hidden_layers * resident_width + 1) * tile_side / 4 * 65, resident_threads);

/// Says where things are in a block's shared memory. The weights come first, so that a kernel that
/// only predicts needs no more.
struct ResidentMemory {
  static constexpr int matrix_bytes = 2 * resident_width * band_bytes;
  /// A layer's weights end in a tile of biases, and its inputs in a band of ones.
  static constexpr int weights_bytes = matrix_bytes + 2 * band_bytes;
  static constexpr int inputs_bytes = matrix_bytes + band_bytes;
  static constexpr int layer_bytes = row_warpgroups * (inputs_bytes + matrix_bytes);
  static constexpr int biases_bytes = resident_width * tile_side * sizeof(float);
  int layers;

  MATCHSTICK_HD static constexpr int weights(int layer) { return layer * weights_bytes; }
  MATCHSTICK_HD constexpr int bias_gradients(int layer) const {
    return weights(layers) + layer * biases_bytes;
  }
  MATCHSTICK_HD constexpr int inputs(int layer, int warpgroup) const {
    return weights(layers) + 2 * band_bytes + layer * layer_bytes + warpgroup * inputs_bytes;
  }
  /// Holds the gradient at a layer's output. Until that is known, it holds the derivatives there.
  MATCHSTICK_HD constexpr int output_gradients(int layer, int warpgroup) const {
    return inputs(layer, row_warpgroups) + warpgroup * matrix_bytes;
  }
  /// At the end of a step, the weights' float32 gradient overwrites those. This is one half of a
  /// tile of it.
  MATCHSTICK_HD constexpr int weight_gradients(int layer, int out, int in, int half) const {
    return output_gradients(layer, 0) + ((out * resident_width + in) * 2 + half) * tile_bytes;
  }
  MATCHSTICK_HD constexpr int end() const { return inputs(layers, 0); }
};

/// Up to four parameters that are adjacent in the flat buffer, which one thread looks after.
struct alignas(16) ParameterVector {
  int offset = 0;  ///< The first one's offset in the flat buffer, in floats.
  std::int16_t filled = 0;
  bool biases = false;
  int gradient = 0;  ///< These two are in shared memory.
  int operand = 0;
};

/// The input, or the output of a dense layer.
struct Boundary {
  int width;
  Span elementwise;
};

struct ResidentTables {
  /// The vectors come in *slots* of 32, which a warp takes together.
  const ParameterVector* vectors;
  int slots;
  int layers;
  int operand_bytes;  ///< The size of all the operands that an update writes.
  int state_tiles;    ///< The size of a block's part of the optimizer.
  bool persistent;
  bool shared_state;
  Boundary boundaries[resident_hidden_layers + 2];
};

}  // namespace matchstick::detail::fused
