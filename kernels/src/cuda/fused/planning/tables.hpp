#pragma once

// The tables that the fused kernels read. They describe the network, so nothing is compiled for it,
// and the host has done all of the index arithmetic. Offsets and sizes count tiles unless a comment
// says otherwise.
//
// The row pass saves each layer's input and output gradient for the weight pass. A *saved column*
// is 16 features of one of those tensors, for all rows of the batch.

#include "kernels/internal/fused.hpp"
#include "kernels/src/cuda/fused/planning/tile.hpp"
#include "kernels/src/formulas/dropout.hpp"
#include "kernels/src/formulas/row_loss.hpp"
#include "kernels/src/formulas/update_rules.hpp"

namespace matchstick::detail::fused {

inline constexpr int max_layers = 8;
inline constexpr int max_elementwise_ops = 32;
inline constexpr int max_stages = 2 * max_layers + 1;
inline constexpr int max_warps = 16;  ///< The most warps in a block of either pass.
inline constexpr int max_cluster = 8;
/// The weight pass loads this many row tiles at once, so saved columns are padded to a multiple.
inline constexpr int row_tiles_at_once = 4;
/// The number of row tiles that a block of the tall L2 form takes.
inline constexpr int tall_row_tiles = row_tiles_at_once;
/// This saved column holds ones, which are the input of every bias.
inline constexpr int ones_column = 0;

/// The resident form pads every hidden layer to this many tiles, and has one tile of outputs.
inline constexpr int resident_width = 4;
inline constexpr int resident_hidden_layers = 4;
inline constexpr int resident_warpgroups = 2;
// A layer's shared memory in the resident form is counted in bands of 1 KB (see `SharedMatrix`).
// The weights end in a tile of biases. Each warpgroup has the inputs, a band of ones and the
// output gradient.
inline constexpr int resident_weight_bands = 10;
inline constexpr int resident_input_bands = 9;
inline constexpr int resident_warpgroup_bands = resident_input_bands + 8;
inline constexpr int resident_layer_tiles =
    2 * (resident_weight_bands + resident_warpgroups * resident_warpgroup_bands);

/// An `ElementwiseLayer` as the kernels read it.
struct ElementwiseOp {
  static constexpr int dropout = -1;
  int kind = dropout;  ///< Any other kind is an index into `activation::All`.
  float setting = 0;
  std::uint32_t sequence = 0;
  DropoutMask<float> mask = DropoutMask<float>();
};

struct Span {
  int first = 0;
  int count = 0;
};

/// One block's part in one stage of the row pass. With L dense layers, stage 0 gathers the inputs,
/// the next L stages run the layers forward, and the last L run them backward. Every stage but the
/// first saves its input for the weight pass, and the very last does nothing else.
struct alignas(16) Stage {
  Span outputs;  ///< The output tiles that this block computes.
  int input_tiles = 0;
  int input = 0;   ///< The input's offset in shared memory.
  int output = 0;  ///< The output's offset in shared memory.
  /// The offset of the block's weights: in shared memory for the cluster form, and otherwise among
  /// the packed weights.
  int weights = 0;
  /// Where the derivatives of the element-wise operations are: an offset in shared memory for the
  /// cluster form, and otherwise a saved column.
  int derivatives = 0;
  int saved_input = 0;  ///< The first saved column of the input.
  Span to_save;         ///< The input tiles that this block saves.
  Span elementwise;     ///< The element-wise operations that follow a forward product.
  int width = 0;        ///< The number of output features.
  /// A hidden layer takes the fast path if a single ReLU follows it. The last layer does if it has
  /// one tile of outputs, which go straight to the loss.
  bool fast_path = false;
  bool sends = false;              ///< Whether the outputs go to all blocks of the cluster.
  bool sends_derivatives = false;  ///< Whether the derivatives go there too.
  /// Whether the weights are fetched only after the first layer has run, to take its weights'
  /// place.
  bool deferred = false;
  Span packed;             ///< The block's weights among the packed weights.
  int expected_tiles = 0;  ///< The tiles that must arrive in shared memory before the stage starts.
};

/// One tile of a weight matrix, or 16 biases. All tiles of weights come before those of biases.
struct alignas(16) ParameterTile {
  int left = 0;  ///< The gradient is left^T right, where both are saved columns.
  int right = 0;
  int offset = 0;  ///< The first parameter's offset in the flat buffer, in floats.
  int pitch = 0;   ///< It is 0 for biases, so that all rows of the tile repeat them.
  int rows = 0;    ///< The number of rows that are not padding.
  int columns = 0;
  int forward = 0;    ///< The tile's offset among the packed weights.
  int backward = -1;  ///< The offset of its transposed copy, or -1 if it has none.
  int layer = 0;
  int out = 0;  ///< The tile's index along the layer's outputs.
  int in = 0;   ///< The tile's index along the layer's inputs.
};

/// Tiles that together read few saved columns. Their `left` and `right` are indices into `columns`.
struct alignas(16) TileGroup {
  static constexpr int max_columns = 8;
  int columns[max_columns];                  ///< Unused entries are -1.
  ParameterTile parameter_tiles[max_warps];  ///< Unused entries have no rows.
};

/// A `Member` as the kernels read it. `blockIdx.y` is its index.
struct alignas(16) DeviceMember {
  float* parameters;
  float* first_moments;
  float* second_moments;
  double* losses;
  std::uint64_t seed;
  RowLoss<float, loss::OneOutputPerTarget<float>> loss;
  Sgd sgd;
  Adam adam;
  float weight_decay;
  float bias_decay;
  ElementwiseOp elementwise[max_elementwise_ops];
  /// The *packed weights* are bf16 tiles: first each layer's weights with its float32 biases, and
  /// then the transposed weights for the backward pass.
  Tile* packed;
  /// It holds the saved columns, the resident form's gradients or the persistent form's state.
  Tile* workspace;
};

/// The argument of every kernel.
struct StepArguments {
  const DeviceMember* members;
  const RowSource* source;
  const StepState* states;  ///< There is one for each step of the chunk.
  const Stage* stages;
  const ParameterTile* parameter_tiles;
  const TileGroup* groups;
  int layers;
  int cluster;
  int shared_tiles;  ///< The shared memory for each tile of rows that a block takes.
  int tile_count;    ///< The length of `parameter_tiles`.
  int weight_tiles;
  int splits;
  int saved_pitch;
  bool classes;
  bool softmax;
  bool shared_state;
  int index;      ///< The step's index in its chunk.
  Index first;    ///< The batch's first position in the order.
  int rows;       ///< The number of rows in the batch.
  int rows_left;  ///< The number of rows that the kernel trains on, in this and later batches.
  int blocks;     ///< The number of blocks that the step's first kernel has for each member.
};

}  // namespace matchstick::detail::fused
