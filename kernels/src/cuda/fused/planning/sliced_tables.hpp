#pragma once

// The sliced form's limits, its shared memory, and which thread looks after which parameters.

#include "kernels/src/cuda/fused/planning/tile.hpp"

namespace matchstick::detail::fused {

/// The sliced form cuts everything into square matrices of this side. A *slice* is so many units of
/// a hidden layer, and a *row group* is so many rows of the batch.
inline constexpr int slice_side = 64;
inline constexpr int slice_tiles = slice_side / tile_side;
/// The most slices and the most row groups, which is also a block's number of warpgroups.
inline constexpr int max_slices = 4;
inline constexpr int sliced_warps = max_slices * slice_tiles;
inline constexpr int sliced_threads = sliced_warps * lanes;

/// Says where things are in a block's shared memory, in bytes. Each array but the last two has a
/// part for each slice or for each row group.
struct SlicedMemory {
  static constexpr int column_bytes = 2 * band_bytes;  ///< The size of 64 rows of one tile.
  static constexpr int matrix_bytes = slice_tiles * column_bytes;
  static constexpr int partial_outputs_bytes = 2 * column_bytes;
  static constexpr int masks_bytes = sliced_threads * 2 * sizeof(std::uint32_t);
  static constexpr int biases_bytes = slice_side * sizeof(float);

  static constexpr int inputs = 0;
  static constexpr int first_weights = inputs + max_slices * matrix_bytes;
  static constexpr int forward_weights = first_weights + max_slices * matrix_bytes;
  static constexpr int backward_weights = forward_weights + max_slices * matrix_bytes;
  static constexpr int first_activations = backward_weights + max_slices * matrix_bytes;
  static constexpr int last_weights = first_activations + max_slices * matrix_bytes;
  static constexpr int output_gradients = last_weights + max_slices * column_bytes;
  static constexpr int partial_outputs = output_gradients + max_slices * column_bytes;
  static constexpr int masks = partial_outputs + max_slices * partial_outputs_bytes;
  static constexpr int first_biases = masks + max_slices * masks_bytes;
  static constexpr int middle_biases = first_biases + max_slices * biases_bytes;
  static constexpr int last_biases = middle_biases + biases_bytes;
  static constexpr int end = last_biases + biases_bytes;
};

/// Each warp looks after six tiles of parameters: four of the middle layer's weights, then one of
/// the first layer's weights, and then an *extra* tile.
inline constexpr int first_layer_tile = slice_tiles;
inline constexpr int extra_tile = first_layer_tile + 1;
inline constexpr int owned_tiles = extra_tile + 1;

/// What a warpgroup's extra tiles are.
enum class Extra : std::uint8_t { middle_biases, last_weights, first_biases, last_biases };

struct SlicedWarp {
  int slice;  ///< The block's rank in its cluster.
  int group;  ///< The warpgroup's index in its block.
  int warp;   ///< The warp's index in its warpgroup.

  MATCHSTICK_HD Extra extra() const { return static_cast<Extra>((group - slice) & 3); }
};

struct SlicedLayer {
  int inputs;
  int outputs;
  int weights;  ///< These three are those of the `DenseLayer`.
  int pitch;
  int biases;
  Span elementwise;  ///< The operations on its outputs.

  /// These two return a lane's share of the tile at these coordinates, which count tiles.
  MATCHSTICK_HD FourParameters weights_at(int out, int in, int lane, int half) const {
    const int row = out * tile_side + feature_at(lane / 4 + 8 * half);
    const int column = in * tile_side + lane % 4 * 4;
    return {weights + row * pitch + column, row < outputs ? inputs - column : 0, false};
  }
  MATCHSTICK_HD FourParameters biases_at(int out, int lane, int half) const {
    const int first = out * tile_side + lane * 4;
    return {biases + first, lane < 4 && half == 0 ? outputs - first : 0, true};
  }
};

struct SlicedTables {
  SlicedLayer first;
  SlicedLayer middle;
  SlicedLayer last;

  /// Returns a lane's share of half of one of a warp's tiles. A block has the first layer's rows
  /// for its slice, and the other layers' columns. Every block has a copy of the last biases.
  MATCHSTICK_HD FourParameters owned(SlicedWarp at, int tile, int lane, int half) const {
    const int start = at.slice * slice_tiles;
    if (tile < first_layer_tile)
      return middle.weights_at(at.group * slice_tiles + at.warp, start + tile, lane, half);
    if (tile == first_layer_tile) return first.weights_at(start + at.warp, at.group, lane, half);
    switch (at.extra()) {
      case Extra::middle_biases:
        return middle.biases_at(start + at.warp, lane, half);
      case Extra::last_weights:
        return last.weights_at(0, start + at.warp, lane, half);
      case Extra::first_biases:
        return first.biases_at(start + at.warp, lane, half);
      default:
        return last.biases_at(at.warp, lane, half);
    }
  }
};

/// A block's part of the workspace is [owned tile][half][values and two moments][thread].
inline constexpr int sliced_state_tiles = owned_tiles * 2 * 3 * sliced_warps;

}  // namespace matchstick::detail::fused
