#pragma once

// What the fused kernels read. A network is data to them, so nothing is compiled for it, and the
// host has done all the index arithmetic. Places and sizes count tiles unless they say otherwise.

#include "kernels/src/formulas/dropout.hpp"
#include "kernels/src/formulas/row_loss.hpp"
#include "kernels/src/formulas/update_rules.hpp"
#include "kernels/src/fused/tile.hpp"

namespace matchstick::detail::fused {

inline constexpr int max_layers = 8;
inline constexpr int max_element_steps = 32;
inline constexpr int max_stages = 2 * max_layers + 1;
inline constexpr int max_warps = 16;  ///< in a block of either pass
inline constexpr int max_cluster = 8;
/// The weight pass reads this many row tiles at once, so a column of the trace has room for that.
inline constexpr int row_tiles_at_once = 4;

/// A block of the crowded form takes this many.
inline constexpr int crowded_row_tiles = row_tiles_at_once;

/// The resident form pads every hidden layer to this many tiles, and has one tile of outputs.
inline constexpr int resident_width = 4;
inline constexpr int resident_hidden_layers = 4;
inline constexpr int resident_groups = 2;  ///< of four warps, which take 64 rows at a time
/// A layer's shared memory there, in bands of 1 KB. The weights end in a tile of biases, and each
/// group has the inputs, a band of ones and the deltas.
inline constexpr int resident_weight_bands = 10;
inline constexpr int resident_input_bands = 9;
inline constexpr int resident_group_bands = resident_input_bands + 8;
inline constexpr int resident_layer_tiles =
    2 * (resident_weight_bands + resident_groups * resident_group_bands);

/// An element-wise layer.
struct ElementStep {
  static constexpr int dropout = -1;
  int kind = dropout;          ///< or an index into the list of activations
  float setting = 0;           ///< of the activation
  std::uint32_t sequence = 0;  ///< of the dropout's random numbers
  DropoutMask<float> mask = DropoutMask<float>();
};

struct Span {
  int first = 0;
  int count = 0;
};

/// One block's part in one stage of the row pass. Stage 0 gathers the inputs, the next L run the
/// dense layers forward, and the last L carry the deltas back. Each stage but the first also
/// writes its input to the trace, which is all that the very last one does.
struct alignas(16) Stage {
  Span own;            ///< the output tiles that this block computes
  int depth = 0;       ///< input tiles
  int input = 0;       ///< in shared memory
  int output = 0;      ///< in shared memory
  int weights = 0;     ///< of the first own tile: in shared memory if staged, else as `packed`
  int slopes = 0;      ///< in shared memory if staged, else a column of the trace
  int trace = 0;       ///< the input's first column of the trace
  Span traced;         ///< the input tiles that this block writes there
  Span steps;          ///< the element-wise layers after a forward product
  int width = 0;       ///< of the output, in features
  bool plain = false;  ///< a hidden layer has a lone ReLU; the output, one tile and no steps
  bool sends = false;  ///< whether the outputs go to all blocks of the cluster
  bool sends_slopes = false;  ///< and the slopes too
  bool late = false;          ///< whether the weights wait to take the place of the first layer's
  Span packed;                ///< the own tiles' weights
  int awaited = 0;            ///< tiles that copies and the cluster must deliver before it starts
};

/// One tile of a weight matrix, or 16 biases. All jobs of weights come before those of biases.
struct alignas(16) Job {
  int left = 0;  ///< the gradient is left^T right, of two columns of the trace
  int right = 0;
  int offset = 0;  ///< of the first parameter in the flat buffer, in floats
  int pitch = 0;   ///< 0 for biases, which all rows of the tile then repeat
  int rows = 0;    ///< those that are not padding
  int columns = 0;
  int forward = 0;    ///< its place among the packed weights
  int backward = -1;  ///< that of the transposed copy, if there is one
  int layer = 0;
  int out = 0;  ///< these two are its tiles of the layer's output and input
  int in = 0;
};

/// Jobs that read few columns of the trace between them. Their `left` and `right` index `columns`.
struct alignas(16) Patch {
  static constexpr int max_columns = 8;
  int columns[max_columns];  ///< -1 past the last
  Job jobs[max_warps];       ///< with no rows past the last
};

/// Where a run's rows come from. All buffers are contiguous.
struct Source {
  const float* inputs;
  const void* targets;        ///< an int32 class or a float for each output
  const float* weights;       ///< may be null
  const std::int32_t* order;  ///< null for the rows as they lie
  Index order_pitch;          ///< from one member's order to the next's
};

/// One of the models that train side by side. `blockIdx.y` is its index.
struct alignas(16) Member {
  float* parameters;
  float* first_moments;
  float* second_moments;  ///< null for SGD
  double* losses;         ///< `Plan::loss_slots` running sums
  std::uint64_t seed;
  RowLoss<float> loss;
  Sgd sgd;
  Adam adam;
  float weight_decay;
  float bias_decay;
  ElementStep steps[max_element_steps];
  Tile* packed;  ///< the weights in bf16: forward, with float32 biases, and then transposed
  Tile* trace;   ///< what the first kernel leaves for the second, or a whole run's state
};

/// The argument of every kernel.
struct Step {
  const Member* members;
  const Source* source;
  const StepState* states;  ///< one for each step of a run
  const Stage* stages;      ///< for each block of a cluster in turn
  const Job* jobs;
  const Patch* patches;
  int layers;
  int cluster;
  int shared_tiles;  ///< for each tile of rows that a block takes
  int job_count;
  int weight_jobs;
  int splits;       ///< warps that share a job's sum
  int trace_pitch;  ///< row tiles in a column of the trace
  bool classes;
  bool softmax;       ///< whether one stands between the last layer and the loss
  bool shared_state;  ///< as in `Tiling`
  int index;          ///< within the run
  Index first;        ///< the batch's first position in the order
  int rows;
  int rows_left;  ///< from `first` on, in this batch and any others that the kernel trains on
  int blocks;     ///< of the first kernel, for each member
};

}  // namespace matchstick::detail::fused
