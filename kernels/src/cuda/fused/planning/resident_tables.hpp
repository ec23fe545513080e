#pragma once

// The tables and the shared memory of the resident form. Offsets count bytes.

#include "kernels/internal/store.hpp"
#include "kernels/src/cuda/fused/planning/tile.hpp"

namespace matchstick::detail::fused {

/// The form pads every hidden layer to this many tiles, and has one tile of outputs.
inline constexpr int resident_width = 4;
inline constexpr int resident_hidden_layers = 4;
/// Two warpgroups take rows through the network, a third sums the weights' gradient, and a fourth
/// gathers the rows.
inline constexpr int row_warpgroups = 2;
inline constexpr int warpgroup_rows = 4 * tile_side;
inline constexpr int resident_threads = 4 * (row_warpgroups + 2) * lanes;
/// The warps that apply a persistent block's optimizer, which are all but those that gather.
inline constexpr int updating_warps = 4 * (row_warpgroups + 1);
/// A row of weights is 16 vectors, and the biases take at most a slot for each block of a cluster.
inline constexpr int max_vectors =
    (resident_hidden_layers * resident_width + 1) * tile_side * 16 + max_cluster * lanes;

/// One turn's rows, as they wait for the warpgroup that takes them through the network.
struct StagedRows {
  Tile inputs[4][resident_width][lanes];  ///< The first index is the warp.
  float targets[warpgroup_rows][tile_side];
  float weights[warpgroup_rows];  ///< It is 0 past the end of the batch.
};

/// A vector's gradient is stored as two pairs of floats this far apart, since wgmma's sums come in
/// pairs of registers.
inline constexpr int gradient_gap = tile_bytes / 2;

/// Returns where a vector is in a tile of gradient, for its row's position and its quarter of that
/// row.
MATCHSTICK_HD constexpr int gradient_offset(int row, int quarter) {
  return row / 8 * tile_bytes + (row % 8 * 4 + quarter) * 2 * int{sizeof(float)};
}

/// Says where things are in a block's shared memory. The weights come first, so that a kernel that
/// only predicts needs no more.
struct ResidentMemory {
  static constexpr int matrix_bytes = 2 * resident_width * band_bytes;
  /// A layer's weights end in a tile of biases, and a band of ones comes before its inputs.
  static constexpr int weights_bytes = matrix_bytes + 2 * band_bytes;
  static constexpr int inputs_bytes = matrix_bytes + band_bytes;
  static constexpr int layer_bytes = row_warpgroups * (inputs_bytes + matrix_bytes);
  int layers;

  MATCHSTICK_HD static constexpr int weights(int layer) { return layer * weights_bytes; }
  MATCHSTICK_HD constexpr int staged_rows() const { return weights(layers); }
  MATCHSTICK_HD constexpr int step_states() const { return staged_rows() + sizeof(StagedRows); }
  /// Two layers share the room of a tile.
  MATCHSTICK_HD static constexpr int bias_offset(int layer) {
    return layer / 2 * tile_bytes + layer % 2 * gradient_gap / 2;
  }
  MATCHSTICK_HD constexpr int bias_gradients(int layer) const {
    return step_states() + max_stored_bytes + bias_offset(layer);
  }
  /// Holds the gradient at the network's outputs, which is one tile wide.
  MATCHSTICK_HD constexpr int loss_gradients(int warpgroup) const {
    return bias_gradients(resident_hidden_layers + 2) + warpgroup * 2 * band_bytes;
  }
  MATCHSTICK_HD constexpr int inputs(int layer, int warpgroup) const {
    return loss_gradients(row_warpgroups) + layer * layer_bytes + warpgroup * inputs_bytes +
           band_bytes;
  }
  /// Holds the gradient at a hidden layer's output. Until that is known, it holds the derivatives
  /// there.
  MATCHSTICK_HD constexpr int hidden_gradients(int layer, int warpgroup) const {
    return inputs(layer, row_warpgroups - 1) + matrix_bytes + warpgroup * matrix_bytes;
  }
  /// At the end of a step, the weights' float32 gradient overwrites the gradient at the layer's
  /// output. This is one tile of it.
  MATCHSTICK_HD constexpr int weight_gradients(bool is_last, int layer, int out, int in) const {
    return (is_last ? loss_gradients(0) : hidden_gradients(layer, 0)) +
           (out * resident_width + in) * 2 * tile_bytes;
  }
  MATCHSTICK_HD constexpr int end() const { return hidden_gradients(layers - 1, 0); }
};

/// Up to four parameters that are adjacent in the flat buffer, which one thread looks after.
struct alignas(16) ParameterVector {
  int offset = 0;  ///< The first one's offset in the flat buffer, in floats.
  std::int16_t filled = 0;
  std::int16_t biases = 0;  ///< It is 1 for biases, and 0 for weights.
  int gradient = 0;         ///< These two are in shared memory.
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
  /// For each block of a cluster, the size of the operands that the others send it in an update.
  int received_bytes[max_cluster];
  int state_tiles;  ///< The size of a block's part of the optimizer.
  bool persistent;
  bool shared_state;
  Boundary boundaries[resident_hidden_layers + 2];
};

}  // namespace matchstick::detail::fused
