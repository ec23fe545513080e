#pragma once

// The tables that the kernels of every form read. They describe the network, so nothing is compiled
// for it, and the host has done all of the index arithmetic.

#include "kernels/internal/fused.hpp"
#include "kernels/src/cuda/fused/planning/resident_tables.hpp"
#include "kernels/src/cuda/fused/planning/sliced_tables.hpp"
#include "kernels/src/cuda/fused/planning/tiled_tables.hpp"
#include "kernels/src/formulas/dropout.hpp"
#include "kernels/src/formulas/row_loss.hpp"
#include "kernels/src/formulas/update_rules.hpp"

namespace matchstick::detail::fused {

inline constexpr int max_layers = 16;
inline constexpr int max_layer_norms = 16;
inline constexpr int max_elementwise_ops = 32;

/// An activation or a dropout as the kernels read it.
struct ElementwiseOp {
  static constexpr int dropout = -1;
  int kind = dropout;  ///< Any other kind is an index into `activation::All`.
  float setting = 0;
  std::uint32_t sequence = 0;
  DropoutMask<float> mask = DropoutMask<float>();
};

using MemberLoss = RowLoss<float, loss::OneOutputPerTarget<float>>;

struct alignas(16) MemberOptimizer {
  Sgd sgd;
  Adam adam;
  float weight_decay;
  float bias_decay;
  int is_adam;
};

/// A `Member` as the kernels read it. `blockIdx.y` is its index.
struct alignas(16) DeviceMember {
  float* parameters;
  float* first_moments;
  float* second_moments;
  double* losses;
  GradientPeaks* peaks;
  std::uint64_t seed;
  /// The tiled form's *packed weights* are 16-bit tiles in the order of its stages. Biases and
  /// other vectors stay float32, and the backward stages have transposed copies. The resident
  /// form's are laid out as in its shared memory.
  Tile* packed;
  /// It holds the saved columns, the resident blocks' gradients, or the optimizer's state.
  Tile* workspace;
  MemberOptimizer optimizer;
  MemberLoss loss;
  ElementwiseOp elementwise[max_elementwise_ops];
};

/// The argument of every kernel.
struct StepArguments {
  const DeviceMember* members;
  const RowSource* source;
  const StepState* states;  ///< There is one for each step of the chunk.
  PlanarInputs planar;
  int cluster;
  bool fp16;
  bool classes;
  bool softmax;
  int index;      ///< The step's index in its chunk.
  Index first;    ///< The batch's first position in the order.
  int rows;       ///< The number of rows in the batch.
  int rows_left;  ///< The number of rows that the kernel trains on, in this and later batches.
  int blocks;     ///< The number of blocks that the step's first kernel has for each member.
  TiledTables tiled;
  ResidentTables resident;
  SlicedTables sliced;
};

}  // namespace matchstick::detail::fused
