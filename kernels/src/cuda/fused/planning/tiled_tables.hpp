#pragma once

// The tables of the tiled form. Its row pass is a list of stages. Each warp has a list of *tasks*,
// which are its parts in some of the stages, and a task waits until the stage before has ended.
// Offsets and sizes count tiles unless a comment says otherwise.
//
// The row pass saves each layer's input and output gradient for the weight pass. A *saved column*
// is 16 features of one of those tensors, for all rows of the batch.

#include <climits>

#include "kernels/src/cuda/fused/planning/tile.hpp"

namespace matchstick::detail::fused {

inline constexpr int max_warps = 16;  ///< The most warps in a block of either pass.
inline constexpr int max_outputs = 256;
/// The weight pass loads this many row tiles at once, so saved columns are padded to a multiple.
inline constexpr int row_tiles_at_once = 4;
/// This saved column holds ones, which are the input of every bias.
inline constexpr int ones_column = 0;

/// Returns the most tiles of weights that a warp of the row pass holds in its registers.
MATCHSTICK_HD constexpr int held_weight_tiles(int row_tiles) { return row_tiles == 1 ? 16 : 8; }

/// The most tiles of a task that `fans_out`.
inline constexpr int fan_out_tiles = 4;

/// Returns the number of lanes that share a row in the loss.
MATCHSTICK_HD constexpr int lanes_for_loss(int outputs) {
  return outputs <= 2 * tile_side ? 4 * tiles_for(outputs) : lanes;
}

/// Where a block keeps a matrix for its rows, as [tile of features][tile of rows]. A float32 tile
/// takes the room of two. A number that is not negative is an offset in shared memory, and any
/// other is the complement of a column in the workspace.
using Place = int;
inline constexpr Place nowhere = INT_MIN;

/// One of the things that a warp does to a tile of float32 values after a product.
struct alignas(16) TileOp {
  enum class Kind : std::uint8_t {
    elementwise,           ///< Applies the operations in `span`, and keeps their derivatives.
    times_derivatives,     ///< Multiplies by those derivatives.
    keep,                  ///< Stores the values.
    add,                   ///< Adds stored values.
    scale_shift,           ///< Applies the two vectors at `span.first` in the packed weights.
    scale_shift_backward,  ///< `place` has its input. Saves two columns from `span.count` on.
    store_input_gradient,
  };
  Kind kind;
  bool sends = false;    ///< Whether the derivatives go to all blocks of the cluster.
  bool precise = false;  ///< Whether the derivatives stay float32.
  Place place = nowhere;
  Span span;
};

/// One block's part in a stage. Only the fields that its kind names are set.
struct alignas(16) Stage {
  enum class Kind : std::uint8_t { gather, product, loss, normalize, normalize_backward };
  Kind kind = Kind::product;
  bool sends = false;  ///< gather: whether the inputs go to all blocks of the cluster.
  int width = 0;       ///< The number of features.
  Span span;           ///< gather: the block's tiles. product: its `TileOp`s.
  /// gather: the inputs, if more is to be done to them. loss: the outputs, as `splits` terms.
  /// normalize: the inputs. normalize_backward: the gradient, which changes in place.
  Place values = nowhere;
  Place second = nowhere;  ///< loss: the targets. normalize, and its backward: the outputs.
  /// loss: the derivatives at the outputs. normalize, and its backward: each row's scale.
  Place third = nowhere;
  int splits = 1;
  Place output = nowhere;  ///< gather, loss: the next product's operand.
  int saved = 0;           ///< gather, loss: that operand's first saved column.
  float epsilon = 0;
  /// The stage ends when warps have finished this many tiles or other tasks, and the cluster's
  /// `received_tiles` have come.
  int arrivals = 0;
  int received_tiles = 0;
  int term_arrivals = 0;  ///< The number of terms that warps store for each other.
};

/// One warp's part in a stage. In a product, it computes `tiles` output tiles, which lie the
/// block's number of warps apart, and the other fields are for the first of them. In any other
/// task, `tiles` warps share the work, and `tile` is this one's index among them.
struct alignas(16) Task {
  enum Flags : std::uint32_t {  // NOLINT(performance-enum-size): kernels test them in a whole word.
    // What becomes of the sums. With none of these five, they go through the stage's `TileOp`s.
    relu = 1 << 0,
    relu_backward = 1 << 1,
    /// These two stand for the stage's only `TileOp`, and are quicker. The first is for one
    /// activation, which a dropout may follow.
    activates = 1 << 2,
    times_derivatives = 1 << 3,
    partial = 1 << 4,  ///< They are one term of several, and go to `output` as float32.

    reduces = 1 << 5,  ///< Warps share the tile, and the one that isn't `partial` adds their terms.
    endings = relu | relu_backward | activates | times_derivatives | partial | reduces,

    biased = 1 << 6,  ///< The biases follow the warp's last tile of weights.
    sends = 1 << 7,   ///< The output goes to the whole cluster.
    sends_derivatives = 1 << 8,
    publishes = 1 << 9,
    saves = 1 << 10,
    /// The task computes no product. In the gather, it saves the inputs. In a product of which the
    /// block has no tile, it only keeps the block's stages in order.
    by_rows = 1 << 11,
    /// The task takes one tile of gradients back through a ReLU. Its tiles lie side by side, and
    /// count as one arrival.
    fans_out = 1 << 12,
  };
  std::uint32_t flags = 0;
  int tiles = 0;  ///< A task with none ends the warp's list.
  int depth = 0;  ///< The number of input tiles.
  int weights = 0;
  int stage = 0;
  int input = 0;
  int output = 0;
  int mask = 0;  ///< The outputs of the ReLU, or the derivatives.
  int saved = 0;
  int tile = 0;
  Span terms;  ///< The other warps' terms of the tile, which lie side by side.
};

/// One tile of a weight matrix, or 16 numbers of a vector.
struct alignas(16) ParameterTile {
  int left = 0;  ///< The gradient is left^T right, where both are saved columns.
  int right = 0;
  int offset = 0;  ///< The first parameter's offset in the flat buffer, in floats.
  int pitch = 0;   ///< It is 0 for a vector, so that all rows of the tile repeat it.
  int rows = 0;    ///< The number of rows that are not padding.
  int columns = 0;
  int forward = 0;    ///< The tile's offset among the packed weights.
  int backward = -1;  ///< The offset of its transposed copy, or -1 if it has none.
};

/// Tiles that together read few saved columns. Their `left` and `right` are indices into `columns`.
struct alignas(16) TileGroup {
  static constexpr int max_columns = 8;
  int columns[max_columns];                  ///< Unused entries are -1.
  ParameterTile parameter_tiles[max_warps];  ///< Unused entries have no rows.
};

struct TiledTables {
  /// Each block of a cluster has a *program*: its tasks as [turn][warp], its stages and the
  /// `TileOp`s. It copies that to shared memory, and puts two barriers for each stage after it.
  const Tile* programs;
  int program_bytes;
  int program_at;  ///< These three are offsets in shared memory, in bytes.
  int stages_at;
  int ops_at;
  int stage_count;
  int loss_stage;
  int saved_pitch;  ///< The number of row tiles in a saved column.
  int splits;
  int tile_count;
  const ParameterTile* parameter_tiles;
  const TileGroup* groups;
};

}  // namespace matchstick::detail::fused
