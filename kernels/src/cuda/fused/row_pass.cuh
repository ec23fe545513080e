#pragma once

// The first kernel of a step. A block, or a cluster of blocks, takes 16 rows forward, through the
// loss and back. The activations are in shared memory, and a warp computes each tile of a layer's
// output. For the weight pass, it saves every layer's input and output gradient, transposed, as
// [column of 16 features][tile of 16 rows].
//
// A step is a few microseconds of latency, with little arithmetic. So whatever doesn't depend on
// the weights is done before the previous step ends. The cluster form then fetches every layer's
// weights at once, where the L2 form waits for the L2 cache in each stage. The tall L2 form gives a
// block several tiles of rows (`Rows`), so that a warp uses each weight several times. There, each
// tile of rows has its share of the warps for the gather, the saving and the loss.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/product.cuh"
#include "kernels/src/cuda/fused/transaction_barrier.cuh"

namespace matchstick::detail::fused {

/// On the `FastPath` every stage takes its fast path, so the kernel has no code for the other
/// activations. Even unused, that code costs a twentieth of a small step.
template <bool FastPath, bool Clustered, int Rows>
class RowPass {
 public:
  MATCHSTICK_DEVICE RowPass(const StepArguments& step, SharedTables& tables, void* barriers,
                            Tile* shared)
      : step_(step),
        tables_(tables),
        barriers_{pinned_in_register(shared_address(barriers))},
        cluster_(Clustered ? step.cluster : 1),
        rank_(static_cast<int>(blockIdx.x) % cluster_),
        row_tile_(static_cast<int>(blockIdx.x) / cluster_ * Rows + local_row_tile_),
        shared_{pinned_in_register(
            shared_address(shared + local_row_tile_ * step.shared_tiles * lanes + lane_index()))} {}

  MATCHSTICK_DEVICE void run() {
    const RowSource source = *step_.source;
    const TileRows rows(step_, source, row_tile_ * tile_side);
    set_up();
    const int layers = step_.layers;
    const int outputs = tables_.stage(layers).width;
    Targets targets = rows.targets(step_, source, outputs, row_tile_, warp_);
    gather(source, rows);
    targets.expand_class(step_, outputs, warp_);
    double* loss_sum = tables_.member().losses + row_tile_ * lanes + lane_index();
    const bool adds_loss = warp_ == 0 && rank_ == 0;
    const WeightCopy copy = copy_of_thread();

    wait_for_previous_kernel();
    start_copy(copy, 1);
    let_next_kernel_start();
    const double earlier_losses = adds_loss ? __ldcg(loss_sum) : 0;
#pragma unroll 1
    for (int s = 1; s < layers; ++s) forward(s, copy);
    const float loss = last_layer(layers, targets, copy);
#pragma unroll 1
    for (int s = layers + 1; s <= 2 * layers; ++s) backward(s);
    if (adds_loss) __stcg(loss_sum, earlier_losses + loss);
  }

 private:
  using Weights = std::conditional_t<Clustered, SharedTile, GlobalTile>;
  using Sums = FloatTile[Rows];

  /// Describes the copy of a stage's weights to shared memory. Thread s starts that of stage s.
  struct WeightCopy {
    int start_stage = 0;  ///< The copy starts at the beginning of this stage.
    std::uint32_t to = 0;
    const Tile* from = nullptr;
    int tiles = 0;
  };

  MATCHSTICK_DEVICE static bool is_fast(const Stage& stage) {
    return FastPath || __builtin_expect(stage.fast_path, 1);
  }

  MATCHSTICK_DEVICE bool has_stage() const { return Clustered && threadIdx.x <= 2 * step_.layers; }

  MATCHSTICK_DEVICE void set_up() {
    tables_.load(step_, rank_);
    if (has_stage()) (barriers_ + threadIdx.x).initialize();
    __syncthreads();
    if (has_stage()) (barriers_ + threadIdx.x).expect(tables_.stage(threadIdx.x).expected_tiles);
    __syncwarp();
    if (cluster_ > 1) sync_cluster();
    if constexpr (Clustered) {
      weights_ = shared_;
    } else {
      weights_ = {tables_.member().packed + lane_index()};
    }
    saved_ = tables_.member().workspace + Index{row_tile_} * lanes + lane_index();
  }

  MATCHSTICK_DEVICE void gather(const RowSource& source, const TileRows& rows) {
    const Stage stage = tables_.stage(0);
#pragma unroll 1
    for (int index = warp_; index < stage.outputs.count; index += warps_) {
      const int tile = stage.outputs.first + index;
      FloatTile values;
      rows.load_inputs<1>(&values, source, stage.width, tile);
      if constexpr (!FastPath) apply_elementwise(values, tables_, stage, {row_tile_, tile});
      publish(0, stage.sends, shared_ + (stage.output + tile), rounded(values));
    }
  }

  MATCHSTICK_DEVICE WeightCopy copy_of_thread() const {
    if (!has_stage()) return {};
    const Stage& stage = tables_.stage(threadIdx.x);
    if (stage.packed.count == 0) return {};
    return {stage.deferred ? 2 : 1,
            (shared_ + stage.weights).address - lane_index() * std::uint32_t{sizeof(Tile)},
            tables_.member().packed + stage.packed.first * lanes, stage.packed.count};
  }

  MATCHSTICK_DEVICE void start_copy(const WeightCopy& copy, int s) const {
    if (Clustered && copy.start_stage == s)
      (barriers_ + threadIdx.x).copy(copy.to, copy.from, copy.tiles);
    __syncwarp();
  }

  /// The next output tile that a warp computes in a stage, and where its operands are.
  struct OutputTile {
    int left;  ///< The number of the block's tiles from this one on.
    int index;
    SharedTile input;
    SharedTile values;
    SharedTile derivatives;
    Weights weights;
  };

  MATCHSTICK_DEVICE OutputTile output_tile(const Stage& stage, int index, bool biased,
                                           int row_tile_offset = 0) const {
    const int tile = stage.outputs.first + index;
    const SharedTile shared = shared_ + row_tile_offset * step_.shared_tiles;
    return {stage.outputs.count - index,
            tile,
            shared + stage.input,
            shared + (stage.output + tile),
            shared + (stage.derivatives + tile),
            weights_ + (stage.weights + index * (stage.input_tiles + biased))};
  }

  /// Waits for a stage's input, and saves it for the weight pass. The last warps do the saving,
  /// since they have the least to compute.
  MATCHSTICK_DEVICE OutputTile begin_stage(int s, const Stage& stage, bool biased) {
    OutputTile tile = output_tile(stage, warp_, biased);
    int to_save = warps_ - 1 - warp_;
    SharedTile from = tile.input + (stage.to_save.first + to_save);
    Tile* to = saved_column(stage.saved_input + stage.to_save.first + to_save);
    materialize(tile.input.address, tile.values.address, tile.derivatives.address,
                tile.weights.address, from.address, to);
    __syncthreads();
    if constexpr (Clustered) (barriers_ + s).wait();
#pragma unroll 1
    while (to_save < stage.to_save.count) {
      store_global(to, transposed(from.load()));
      to_save += warps_;
      from = from + warps_;
      to = saved_column(stage.saved_input + stage.to_save.first + to_save);
    }
    return tile;
  }

  /// Calls `finish(tile, sums)` for each of the warp's output tiles, with the sums of all the
  /// block's tiles of rows. The addresses in `tile` are those of the first tile of rows.
  template <bool Biased, class Finish>
  MATCHSTICK_DEVICE void each_product(const Stage& stage, OutputTile tile,
                                      const Finish& finish) const {
    if constexpr (Rows > 1) tile = output_tile(stage, warp_index(), Biased, -local_row_tile_);
#pragma unroll 1
    while (tile.left > 0) {
      Sums sums;
      product<Biased>(sums, stage.input_tiles, {tile.input, step_.shared_tiles}, tile.weights);
      finish(tile, sums);
      if (tile.left <= Rows * warps_) break;
      tile = output_tile(stage, tile.index - stage.outputs.first + Rows * warps_, Biased,
                         -local_row_tile_);
    }
  }

  MATCHSTICK_DEVICE void forward(int s, const WeightCopy& copy) {
    const Stage stage = tables_.stage(s);
    const OutputTile first = begin_stage(s, stage, /*biased=*/true);
    if (s == 2) start_copy(copy, s);
    each_product</*Biased=*/true>(stage, first, [&](const OutputTile& tile, Sums& sums) {
#pragma unroll 1
      for (int r = 0; r < Rows; ++r) {
        const HiddenOutput hidden = is_fast(stage)
                                        ? finish_relu(sums[0])
                                        : finish_any(sums[0], tables_, stage,
                                                     {row_tile_ + r - local_row_tile_, tile.index});
        publish(s, stage.sends, tile.values + r * step_.shared_tiles, hidden.values);
        if constexpr (Clustered) {
          publish(s, stage.sends_derivatives, tile.derivatives, hidden.derivatives);
        } else if (!is_fast(stage)) {
          store_global(saved_column(stage.derivatives + tile.index) + (r - local_row_tile_) * lanes,
                       hidden.derivatives);
        }
// Shifting the sums avoids a run-time index, which would move them out of registers.
#pragma unroll
        for (int i = 1; i < Rows; ++i) sums[i - 1] = sums[i];
      }
    });
  }

  MATCHSTICK_DEVICE float last_layer(int s, const Targets& targets, const WeightCopy& copy) {
    const Stage stage = tables_.stage(s);
    const OutputTile tile = begin_stage(s, stage, /*biased=*/true);
    if (s == 2) start_copy(copy, s);
    const bool has_tile = tile.left > 0;
    // A loss over several tiles needs every warp at its barriers.
    if (!has_tile && stage.outputs.count == 1) return 0;
    FloatTile sums[1] = {};
    if (has_tile) product</*Biased=*/true>(sums, stage.input_tiles, {tile.input}, tile.weights);
    const TilePosition position{row_tile_, warp_};
    const LossResult result =
        is_fast(stage)
            ? loss_and_gradient<true>(sums[0], targets, step_, tables_, stage, position, 1)
            : loss_and_gradient<false>(sums[0], targets, step_, tables_, stage, position,
                                       stage.outputs.count);
    if (has_tile) tile.values.store(result.gradients);
    return result.loss;
  }

  MATCHSTICK_DEVICE void backward(int s) {
    const Stage stage = tables_.stage(s);
    const OutputTile first = begin_stage(s, stage, /*biased=*/false);
    each_product</*Biased=*/false>(stage, first, [&](const OutputTile& tile, Sums& sums) {
      Tile derivatives[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        derivatives[r] = Clustered ? tile.derivatives.load()
                                   : load_from_l2(saved_column(stage.derivatives + tile.index) +
                                                  (r - local_row_tile_) * lanes);
      }
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        if (!Clustered && is_fast(stage))
          derivatives[r] = relu_derivatives(transposed(derivatives[r]));
        publish(s, stage.sends, tile.values + r * step_.shared_tiles,
                rounded(sums[r]) * derivatives[r]);
      }
    });
  }

  /// Puts a result of stage s in this block's shared memory, or in that of the whole cluster.
  MATCHSTICK_DEVICE void publish(int s, bool to_cluster, SharedTile to, const Tile& tile) const {
    if (Clustered && to_cluster) {
#pragma unroll
      for (int rank = 0; rank < max_cluster; ++rank) {
        if (rank < cluster_) (barriers_ + (s + 1)).send(rank, to, tile);
      }
    } else {
      to.store(tile);
    }
  }

  MATCHSTICK_DEVICE Tile* saved_column(unsigned column) const {
    return saved_ + std::uint64_t{column} * static_cast<unsigned>(step_.saved_pitch * lanes);
  }

  const StepArguments& step_;
  SharedTables& tables_;
  TransactionBarrier barriers_;
  /// The number of warps for each tile of rows.
  int warps_ = static_cast<int>(blockDim.x / lanes / Rows);
  /// Which of the block's tiles of rows this warp belongs to.
  int local_row_tile_ = Rows == 1 ? 0 : warp_index() / warps_;
  int warp_ = warp_index() - local_row_tile_ * warps_;
  int cluster_;
  int rank_;
  int row_tile_;
  SharedTile shared_;  ///< This and the next two point to the lane's share of their first tile.
  Weights weights_{};
  Tile* saved_ = nullptr;
};

template <bool FastPath, bool Clustered, int Rows = 1>
__global__ void __launch_bounds__(max_warps* lanes, 1)
    row_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ Tile shared_tiles[];
  __shared__ SharedTables tables;
  __shared__ std::uint64_t barriers[max_stages];
  RowPass<FastPath, Clustered, Rows>(step, tables, barriers, shared_tiles).run();
}

}  // namespace matchstick::detail::fused
