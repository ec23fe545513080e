#pragma once

// The first kernel of a step. A block, or a cluster of them, takes 16 rows forward, through the
// loss and back, with the activations in shared memory and a warp for each tile of a layer's
// output. It leaves the *trace*: every layer's inputs and deltas, transposed, as
// [column of 16 features][tile of 16 rows].
//
// A step is a few microseconds of latency, not of arithmetic. So all that can be is done before the
// previous step ends, and the staged form fetches every layer's weights at once, where the streamed
// form, which any card from sm_80 can run, waits for the L2 cache in each stage. When
// many members fill the card, the crowded form gives a block several tiles of `Rows`, so that a
// warp uses each weight that it has waited for several times. For the gather, the trace and the
// loss, each of those tiles has a share of the warps.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/product.cuh"

namespace matchstick::detail::fused {

template <bool Staged, int Rows = 1>
class RowPass {
 public:
  MATCHSTICK_DEVICE RowPass(const Step& step, Tables& tables, void* deliveries, Tile* shared)
      : step_(step),
        tables_(tables),
        deliveries_{kept(shared_address(deliveries))},
        cluster_(Staged ? step.cluster : 1),
        rank_(static_cast<int>(blockIdx.x) % cluster_),
        row_tile_(static_cast<int>(blockIdx.x) / cluster_ * Rows + part_),
        shared_{kept(shared_address(shared + part_ * step.shared_tiles * lanes + lane_index()))} {}

  MATCHSTICK_DEVICE void run() {
    const Source source = *step_.source;
    const TileRows rows(step_, source, row_tile_ * tile_side);
    set_up();
    const int layers = step_.layers;
    const int outputs = tables_.stage(layers).width;
    Targets targets = rows.targets(step_, source, outputs, row_tile_, warp_);
    gather(source, rows);
    targets.spell_out(step_, outputs, warp_);
    double* loss_sum = tables_.member().losses + row_tile_ * lanes + lane_index();
    const bool keeps_loss = warp_ == 0 && rank_ == 0;
    const Fetch fetch = fetch_of_thread();

    wait_for_previous_kernel();
    start(fetch, 1);
    let_next_kernel_start();
    const double earlier_losses = keeps_loss ? __ldcg(loss_sum) : 0;
#pragma unroll 1
    for (int s = 1; s < layers; ++s) forward(s, fetch);
    const float loss = output(layers, targets, fetch);
#pragma unroll 1
    for (int s = layers + 1; s <= 2 * layers; ++s) backward(s);
    if (keeps_loss) __stcg(loss_sum, earlier_losses + loss);
  }

 private:
  using Weights = std::conditional_t<Staged, SharedTile, GlobalTile>;

  /// The copy of a stage's weights. Thread s looks after that of stage s.
  struct Fetch {
    int when = 0;  ///< the stage at whose beginning it starts
    std::uint32_t to = 0;
    const Tile* from = nullptr;
    int tiles = 0;
  };

  MATCHSTICK_DEVICE bool has_stage() const { return Staged && threadIdx.x <= 2 * step_.layers; }

  MATCHSTICK_DEVICE void set_up() {
    tables_.load(step_, rank_);
    if (has_stage()) (deliveries_ + threadIdx.x).create();
    __syncthreads();
    if (has_stage()) (deliveries_ + threadIdx.x).expect(tables_.stage(threadIdx.x).awaited);
    __syncwarp();
    if (cluster_ > 1) sync_cluster();
    if constexpr (Staged) {
      weights_ = shared_;
    } else {
      weights_ = {tables_.member().packed + lane_index()};
    }
    trace_ = tables_.member().trace + Index{row_tile_} * lanes + lane_index();
  }

  MATCHSTICK_DEVICE void gather(const Source& source, const TileRows& rows) {
    const Stage stage = tables_.stage(0);
#pragma unroll 1
    for (int own = warp_; own < stage.own.count; own += warps_) {
      const int tile = stage.own.first + own;
      Values values;
      rows.load_inputs<1>(&values, source, stage.width, tile);
      apply_steps(values, tables_, stage, {row_tile_, tile});
      hand_on(0, stage.sends, shared_ + (stage.output + tile), rounded(values));
    }
  }

  MATCHSTICK_DEVICE Fetch fetch_of_thread() const {
    if (!has_stage()) return {};
    const Stage& stage = tables_.stage(threadIdx.x);
    if (stage.packed.count == 0) return {};
    return {stage.late ? 2 : 1,
            (shared_ + stage.weights).address - lane_index() * std::uint32_t{sizeof(Tile)},
            tables_.member().packed + stage.packed.first * lanes, stage.packed.count};
  }

  MATCHSTICK_DEVICE void start(const Fetch& fetch, int s) const {
    if (Staged && fetch.when == s)
      (deliveries_ + threadIdx.x).copy(fetch.to, fetch.from, fetch.tiles);
    __syncwarp();
  }

  /// A warp's next tile of a stage.
  struct Task {
    int left;  ///< of the block's tiles, from this one on
    int tile;
    SharedTile input;
    SharedTile output;
    SharedTile slopes;
    Weights weights;
  };

  MATCHSTICK_DEVICE Task task_of(const Stage& stage, int own, bool biased, int parts_on = 0) const {
    const int tile = stage.own.first + own;
    const SharedTile shared = shared_ + parts_on * step_.shared_tiles;
    return {
        stage.own.count - own,          tile,
        shared + stage.input,           shared + (stage.output + tile),
        shared + (stage.slopes + tile), weights_ + (stage.weights + own * (stage.depth + biased))};
  }

  /// Waits for a stage's input, and traces it. The last warps do that, as they have least to do.
  MATCHSTICK_DEVICE Task begin(int s, const Stage& stage, bool biased) {
    Task task = task_of(stage, warp_, biased);
    int traced = warps_ - 1 - warp_;
    SharedTile from = task.input + (stage.traced.first + traced);
    Tile* to = in_trace(stage.trace + stage.traced.first + traced);
    settle(task.input.address, task.output.address, task.slopes.address, task.weights.address,
           from.address, to);
    __syncthreads();
    if constexpr (Staged) (deliveries_ + s).wait();
#pragma unroll 1
    while (traced < stage.traced.count) {
      store_global(to, transposed(from.load()));
      traced += warps_;
      from = from + warps_;
      to = in_trace(stage.trace + stage.traced.first + traced);
    }
    return task;
  }

  /// Calls `finish(task, sums)` for each of the warp's tiles, with the sums of all the block's
  /// rows. The task is that of the first of them.
  template <bool Biased, class Finish>
  MATCHSTICK_DEVICE void each_product(const Stage& stage, Task task, const Finish& finish) const {
    if constexpr (Rows > 1) task = task_of(stage, warp_index(), Biased, -part_);
#pragma unroll 1
    while (task.left > 0) {
      Values sums[Rows];
      product<Biased>(sums, stage.depth, {task.input, step_.shared_tiles}, task.weights);
      finish(task, sums);
      if (task.left <= Rows * warps_) break;
      task = task_of(stage, task.tile - stage.own.first + Rows * warps_, Biased, -part_);
    }
  }

  MATCHSTICK_DEVICE void forward(int s, const Fetch& fetch) {
    const Stage stage = tables_.stage(s);
    const Task first = begin(s, stage, /*biased=*/true);
    if (s == 2) start(fetch, s);
    each_product</*Biased=*/true>(stage, first, [&](const Task& task, Values(&sums)[Rows]) {
#pragma unroll 1
      for (int r = 0; r < Rows; ++r) {
        const Hidden hidden =
            __builtin_expect(stage.plain, 1)
                ? finish_relu(sums[0])
                : finish_any(sums[0], tables_, stage, {row_tile_ + r - part_, task.tile});
        hand_on(s, stage.sends, task.output + r * step_.shared_tiles, hidden.values);
        if constexpr (Staged) {
          hand_on(s, stage.sends_slopes, task.slopes, hidden.slopes);
        } else if (!stage.plain) {
          store_global(in_trace(stage.slopes + task.tile) + (r - part_) * lanes, hidden.slopes);
        }
#pragma unroll
        for (int i = 1; i < Rows; ++i) sums[i - 1] = sums[i];  // which keeps them in registers
      }
    });
  }

  MATCHSTICK_DEVICE float output(int s, const Targets& targets, const Fetch& fetch) {
    const Stage stage = tables_.stage(s);
    const Task task = begin(s, stage, /*biased=*/true);
    if (s == 2) start(fetch, s);
    const bool has_tile = task.left > 0;
    if (!has_tile && stage.own.count == 1) return 0;  // a wider loss needs all at its barriers
    Values sums[1] = {};
    if (has_tile) product</*Biased=*/true>(sums, stage.depth, {task.input}, task.weights);
    const TilePlace place{row_tile_, warp_};
    const OutputDeltas result =
        __builtin_expect(stage.plain, 1)
            ? take_loss<true>(sums[0], targets, step_, tables_, stage, place, 1)
            : take_loss<false>(sums[0], targets, step_, tables_, stage, place, stage.own.count);
    if (has_tile) task.output.store(result.deltas);
    return result.loss;
  }

  MATCHSTICK_DEVICE void backward(int s) {
    const Stage stage = tables_.stage(s);
    const Task first = begin(s, stage, /*biased=*/false);
    each_product</*Biased=*/false>(stage, first, [&](const Task& task, Values(&sums)[Rows]) {
      Tile slopes[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        slopes[r] = Staged ? task.slopes.load()
                           : load_fresh(in_trace(stage.slopes + task.tile) + (r - part_) * lanes);
      }
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        if (!Staged && stage.plain) slopes[r] = relu_slopes(transposed(slopes[r]));
        hand_on(s, stage.sends, task.output + r * step_.shared_tiles, rounded(sums[r]) * slopes[r]);
      }
    });
  }

  /// Puts a result of stage s in this block's shared memory, or in that of the whole cluster.
  MATCHSTICK_DEVICE void hand_on(int s, bool to_cluster, SharedTile to, const Tile& tile) const {
    if (Staged && to_cluster) {
#pragma unroll
      for (int rank = 0; rank < max_cluster; ++rank) {
        if (rank < cluster_) (deliveries_ + (s + 1)).send(rank, to, tile);
      }
    } else {
      to.store(tile);
    }
  }

  MATCHSTICK_DEVICE Tile* in_trace(unsigned column) const {
    return trace_ + std::uint64_t{column} * static_cast<unsigned>(step_.trace_pitch * lanes);
  }

  const Step& step_;
  Tables& tables_;
  Delivery deliveries_;
  int warps_ = static_cast<int>(blockDim.x / lanes / Rows);  ///< for each tile of rows
  int part_ = Rows == 1 ? 0 : warp_index() / warps_;         ///< which of those is this warp's
  int warp_ = warp_index() - part_ * warps_;
  int cluster_;
  int rank_;
  int row_tile_;
  SharedTile shared_;  ///< these three are the lane's share of the first tile
  Weights weights_{};
  Tile* trace_ = nullptr;
};

template <bool Staged, int Rows = 1>
__global__ void __launch_bounds__(max_warps* lanes, 1) row_pass(const __grid_constant__ Step step) {
  extern __shared__ Tile shared_tiles[];
  __shared__ Tables tables;
  __shared__ std::uint64_t deliveries[max_stages];
  RowPass<Staged, Rows>(step, tables, deliveries, shared_tiles).run();
}

}  // namespace matchstick::detail::fused
