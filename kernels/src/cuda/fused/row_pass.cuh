#pragma once

// The first kernel of a step. A block, or a cluster of them, takes 16 rows forward, through the
// loss and back, with the activations in shared memory and a warp for each tile of a layer's
// output. It leaves the *trace*: every layer's inputs and deltas, transposed, as
// [column of 16 features][tile of 16 rows].
//
// A step is a few microseconds of latency, not of arithmetic. So all that can be is done before the
// previous step ends, and the staged form fetches every layer's weights at once, where the streamed
// form, which any card from sm_80 can run, waits for the L2 cache in each stage.

#include "kernels/src/cuda/fused/loss.cuh"

namespace matchstick::detail::fused {

template <bool Staged>
class RowPass {
 public:
  MATCHSTICK_DEVICE RowPass(const Step& step, Tables& tables, Delivery* deliveries, Tile* shared)
      : step_(step),
        tables_(tables),
        deliveries_(deliveries),
        shared_(shared + lane_index()),
        cluster_(Staged ? step.cluster : 1),
        rank_(static_cast<int>(blockIdx.x) & (cluster_ - 1)),
        row_tile_(static_cast<int>(blockIdx.x) / cluster_) {}

  MATCHSTICK_DEVICE void run() {
    const Source source = *step_.source;
    const TileRows rows(step_, source, row_tile_);
    set_up();
    gather(source, rows);
    const int layers = step_.layers;
    const Targets targets =
        rows.targets(step_, source, tables_.stage(layers).width, row_tile_, warp_);
    wait_for_weights();

    double* loss_sum = tables_.member().losses + row_tile_ * lanes + lane_index();
    const bool keeps_loss = warp_ == 0 && rank_ == 0;
    const double earlier_losses = keeps_loss ? __ldcg(loss_sum) : 0;
#pragma unroll 1
    for (int s = 1; s < layers; ++s) forward(s);
    const float loss = output(layers, targets);
#pragma unroll 1
    for (int s = layers + 1; s <= 2 * layers; ++s) backward(s);
    if (keeps_loss) *loss_sum = earlier_losses + loss;
  }

 private:
  /// Thread s looks after the delivery of stage s.
  MATCHSTICK_DEVICE bool has_delivery() const { return Staged && threadIdx.x <= 2 * step_.layers; }

  MATCHSTICK_DEVICE void set_up() {
    tables_.load(step_, rank_);
    __syncthreads();
    if (has_delivery()) {
      deliveries_[threadIdx.x].expect(tables_.stage(threadIdx.x).awaited * tile_bytes);
    }
    __syncwarp();
    if (cluster_ > 1) sync_cluster();
    packed_ = tables_.member().packed + lane_index();
    trace_ = tables_.member().trace + Index{row_tile_} * lanes + lane_index();
  }

  MATCHSTICK_DEVICE void gather(const Source& source, const TileRows& rows) {
    const Stage stage = tables_.stage(0);
#pragma unroll 1
    for (int own = warp_; own < stage.own.count; own += warps_) {
      const int tile = stage.own.first + own;
      Values values = rows.inputs(source, stage.width, tile);
      apply_steps(values, tables_, stage, {row_tile_, tile});
      hand_on(0, stage.sends, stage.output + tile, rounded(values));
    }
  }

  MATCHSTICK_DEVICE void wait_for_weights() {
    const Span packed = tables_.stage(has_delivery() ? threadIdx.x : 0).packed;
    const int place = tables_.stage(has_delivery() ? threadIdx.x : 0).weights;
    wait_for_previous_kernel();
    if (has_delivery() && packed.count > 0) {
      deliveries_[threadIdx.x].copy(shared_ - lane_index() + place * lanes,
                                    packed_ - lane_index() + packed.first * lanes,
                                    packed.count * tile_bytes);
    }
    __syncwarp();
    let_next_kernel_start();
  }

  /// Waits for a stage's input, and traces it. The last warps do that, as they have least to do.
  MATCHSTICK_DEVICE Stage begin(int s) {
    const Stage stage = tables_.stage(s);
    __syncthreads();
    if constexpr (Staged) deliveries_[s].wait();
#pragma unroll 1
    for (int i = warps_ - 1 - warp_; i < stage.traced.count; i += warps_) {
      const int tile = stage.traced.first + i;
      *in_trace(stage.trace + tile) = transposed(shared_[(stage.input + tile) * lanes]);
    }
    return stage;
  }

  MATCHSTICK_DEVICE void forward(int s) {
    const Stage stage = begin(s);
#pragma unroll 1
    for (int own = warp_; own < stage.own.count; own += warps_) {
      const int tile = stage.own.first + own;
      const Values sums = product</*Biased=*/true>(stage, own);
      const Hidden hidden =
          stage.only_relu ? finish_relu(sums) : finish_any(sums, tables_, stage, {row_tile_, tile});
      hand_on(s, stage.sends, stage.output + tile, hidden.values);
      if constexpr (Staged) {
        hand_on(s, stage.sends_slopes, stage.slopes + tile, hidden.slopes);
      } else {
        *in_trace(stage.slopes + tile) = hidden.slopes;
      }
    }
  }

  MATCHSTICK_DEVICE float output(int s, const Targets& targets) {
    const Stage stage = begin(s);
    if (warp_ >= stage.own.count) return 0;
    const OutputDeltas result = take_loss(product</*Biased=*/true>(stage, warp_), targets, step_,
                                          tables_, stage, {row_tile_, warp_}, stage.own.count);
    shared_[(stage.output + warp_) * lanes] = result.deltas;
    return result.loss;
  }

  MATCHSTICK_DEVICE void backward(int s) {
    const Stage stage = begin(s);
#pragma unroll 1
    for (int own = warp_; own < stage.own.count; own += warps_) {
      const int tile = stage.own.first + own;
      const Tile slopes =
          Staged ? shared_[(stage.slopes + tile) * lanes] : *in_trace(stage.slopes + tile);
      hand_on(s, stage.sends, stage.output + tile,
              rounded(product</*Biased=*/false>(stage, own)) * slopes);
    }
  }

  /// One tile of a stage's output. It has two sums, since each product waits for the one before.
  template <bool Biased>
  MATCHSTICK_DEVICE Values product(const Stage& stage, int own) const {
    const Tile* inputs = shared_ + stage.input * lanes;
    const Tile* weights =
        (Staged ? shared_ : packed_) + (stage.weights + own * (stage.depth + Biased)) * lanes;
    const Values biases = Biased ? from_biases(read(weights + stage.depth * lanes)) : Values{};
    Values sums[2] = {};
#pragma unroll 1
    for (int i = 0; i < stage.depth / 8; ++i) add_tiles<8>(sums, inputs, weights);
    if (stage.depth & 4) add_tiles<4>(sums, inputs, weights);
    if (stage.depth & 2) add_tiles<2>(sums, inputs, weights);
    if (stage.depth & 1) add_tiles<1>(sums, inputs, weights);
    each_value([&](int h, int i) {
      sums[0].at[h][i] += sums[1].at[h][i];
      if constexpr (Biased) sums[0].at[h][i] += biases.at[h][i];
    });
    return sums[0];
  }

  /// Takes the next `Count` tiles, with all their loads in flight together.
  template <int Count>
  MATCHSTICK_DEVICE static void add_tiles(Values (&sums)[2], const Tile*& inputs,
                                          const Tile*& weights) {
    Tile loaded[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) loaded[i] = read(weights + i * lanes);
#pragma unroll
    for (int i = 0; i < Count; ++i) multiply(sums[i % 2], inputs[i * lanes], loaded[i]);
    inputs += Count * lanes;
    weights += Count * lanes;
  }

  MATCHSTICK_DEVICE static Tile read(const Tile* weights) {
    return Staged ? *weights : load_fresh(weights);
  }

  /// Puts a result of stage s in this block's shared memory, or in that of the whole cluster.
  MATCHSTICK_DEVICE void hand_on(int s, bool to_cluster, int place, const Tile& tile) {
    Tile* to = shared_ + place * lanes;
    if (Staged && to_cluster) {
#pragma unroll 2
      for (int rank = 0; rank < cluster_; ++rank) deliveries_[s + 1].send(rank, to, tile);
    } else {
      *to = tile;
    }
  }

  MATCHSTICK_DEVICE Tile* in_trace(int column) const {
    return trace_ + Index{column} * step_.trace_pitch * lanes;
  }

  const Step& step_;
  Tables& tables_;
  Delivery* deliveries_;
  Tile* shared_;  ///< these three pointers are to the lane's share of the first tile
  const Tile* packed_ = nullptr;
  Tile* trace_ = nullptr;
  int warp_ = warp_index();
  int warps_ = static_cast<int>(blockDim.x / lanes);
  int cluster_;
  int rank_;
  int row_tile_;
};

template <bool Staged>
__global__ void __launch_bounds__(most_warps* lanes) row_pass(const __grid_constant__ Step step) {
  extern __shared__ Tile shared_tiles[];
  __shared__ Tables tables;
  __shared__ Delivery deliveries[most_stages];
  RowPass<Staged>(step, tables, deliveries, shared_tiles).run();
}

}  // namespace matchstick::detail::fused
