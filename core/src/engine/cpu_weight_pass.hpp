#pragma once

// The second half of the fused CPU engine's step: the parameters' gradients, and their update.

#include "core/src/engine/optimizer.hpp"
#include "layers/internal/block_network.hpp"

namespace matchstick::detail {

/// How a batch is laid out. It depends on the graph and the batch size, and never on the threads.
struct CpuLayout {
  CpuLayout(const Graph& graph, Index batch_size);

  /// The rows that a thread takes through the network at once.
  Index block_rows = 0;
  /// If this isn't 0, each *shard* of so many rows sums gradients of its own, block by block. That
  /// suits a batch whose values would take more memory than the weights do. Otherwise the dense
  /// layers' values are kept for the whole batch, and each weight's gradient is one sum.
  Index shard_rows = 0;
  Index shards = 0;
  /// Whether several threads would divide the first layer by its units, and not by the batch's
  /// rows. Its weights then never leave the core that updates them, and its smaller inputs travel
  /// instead.
  bool splits_first_layer = false;
  /// The cost of the forward pass for one row, with the element steps counted as multiplications.
  Index multiplications_per_row = 0;
};

/// Gives the first of a layer's units that belongs to one part of the work.
inline Index first_unit_of(Index part, Index parts, Index units) {
  return std::min(units, round_up(units * part / parts, widest_vector));
}

class CpuWeightPass {
 public:
  /// The parameters and the optimizer must outlive it.
  CpuWeightPass(Parameters& parameters, Optimizer& optimizer, const CpuLayout& layout,
                Index batch_size, const VectorKernels& kernels = vector_kernels());

  /// What the threads' networks must keep for this pass.
  KeptRows& kept_rows() { return kept_; }
  /// Adds a block's gradients to those of its shards. One thread does a shard's rows, in order.
  void add_to_shards(const BlockNetwork& network, const RowBlock& block);

  // The next three methods follow the backward passes of all the blocks of `batch`. The network is
  // any one of the threads', and the work is divided into `parts`.

  /// Updates each part of a dense layer as soon as it has its gradient, which is never stored.
  void take_step(Stream& stream, BlockNetwork& network, const RowBlock& batch, Index parts,
                 const StepState& state);
  /// Gives all the gradients in the parameters' layout, and changes no parameter.
  View take_gradients(Stream& stream, BlockNetwork& network, const RowBlock& batch, Index parts);
  /// Updates the parameters from those gradients, which the caller may have changed.
  void apply_gradients(Stream& stream, const StepState& state);

 private:
  /// Without a state, these store the gradients instead of using them.
  void run_products(Stream& stream, const RowBlock& batch, Index parts, const StepState* state);
  void run_piece(const BlockStage& stage, const RowBlock& batch, const Region& piece,
                 Strided<float> room, const StepState* state);
  void finish(const BlockStage& stage, std::size_t parameter, Strided<const float> gradients,
              const Region& region, const StepState* state, Index rows_after = 0);
  void update(Index offset, Index pitch, bool is_matrix, Strided<const float> gradients,
              const Region& region, const StepState& state, Index rows_after = 0);
  void general_gradients(Stream& stream, BlockNetwork& network, const RowBlock& batch,
                         const BlockStage& stage);
  void update_from_stored(Stream& stream, const BlockStage& stage, const StepState& state);
  Index inputs_of(const BlockStage& stage) const;
  /// Gives a shard's sums for a dense layer's weights, and those for its bias.
  std::pair<Strided<float>, float*> shard_sums(const BlockStage& stage, Index shard);

  const VectorKernels& kernels_;
  Parameters& parameters_;
  const Graph& graph_ = parameters_.graph();
  Optimizer& optimizer_;
  CpuLayout layout_;
  std::vector<BlockStage> products_;  ///< These two lists hold only the stages that are trained.
  std::vector<BlockStage> others_;
  /// Each node's primitive, with any working memory that its parameters' gradients need.
  std::vector<std::shared_ptr<const Primitive>> primitives_;
  KeptRows kept_;
  std::vector<Buffer> shard_sums_;  ///< For each node, there is a row for each shard.
  std::vector<Buffer> rooms_;       ///< Each part of the work has room for a piece's gradients.
  Buffer gradients_ = parameters_.zeros_like(Scalar::float32);
  std::vector<std::vector<View>> gradient_views_;
  float* values_ = strided(parameters_.flat()).data;
  float* first_moments_ = strided(optimizer_.first_moments()).data;
  float* second_moments_ = strided(optimizer_.second_moments()).data;
};

}  // namespace matchstick::detail
