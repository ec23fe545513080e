#pragma once

// The first kernel of a step, for a narrow network and a large batch, where writing a trace would
// cost several times the arithmetic. A block keeps all weights in shared memory. Each of its groups
// of four warps takes 64 rows at a time through the network, handing activations on in registers,
// and adds their gradient to sums that stay in registers too. It leaves one gradient a block.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/warp_group.cuh"

namespace matchstick::detail::fused {

struct ResidentMemory {
  static constexpr int layers = resident_hidden_layers + 1;
  using Band = uint4[Panel::band_bytes / sizeof(uint4)];
  struct Group {
    Band inputs[layers][9];  ///< of each layer, and then ones
    Band deltas[layers][8];  ///< at each layer's output; until they are known, the slopes there
  };

  Band weights[layers][8];
  Group groups[resident_groups];  ///< in the end, each group's gradient
  Tile biases[layers][resident_width][4];
};

class ResidentPass {
 public:
  static constexpr int threads = resident_groups * group_threads;

  MATCHSTICK_DEVICE ResidentPass(const Step& step, Tables& tables, ResidentMemory& memory)
      : step_(step), tables_(tables), memory_(memory), mine_(memory.groups[warp_index() / 4]) {}

  MATCHSTICK_DEVICE void run() {
    tables_.load(step_, 0);
    if (threadIdx.x == 0) source() = *step_.source;
    __syncthreads();
    int row_tile = static_cast<int>(blockIdx.x) * threads / lanes + warp_index();
    TileRows rows(step_, source(), row_tile);
    load_inputs(rows);
    await_previous_kernel();
    load_weights();

    float loss = 0;
#pragma unroll 1
    while ((row_tile - warp_) * tile_side < step_.rows) {
      const int next_tile = row_tile + static_cast<int>(gridDim.x) * threads / lanes;
      const TileRows next_rows(step_, source(), next_tile);
      forward(row_tile);
      next_rows.prefetch_from(step_, source(), tables_.stage(0).width, last_stage().width);
      loss += output(rows, row_tile);
      backward(next_rows);
      rows = next_rows;
      row_tile = next_tile;
    }
    tables_.member().losses[blockIdx.x * threads + threadIdx.x] += loss;
    leave_gradient();
  }

 private:
  static constexpr std::uint32_t ones = 0x3f803f80;  ///< two in bf16

  MATCHSTICK_DEVICE static Source& source() {
    __shared__ Source copy;
    return copy;
  }
  MATCHSTICK_DEVICE int last() const { return step_.layers - 1; }
  MATCHSTICK_DEVICE const Stage& last_stage() const { return tables_.stage(step_.layers); }
  MATCHSTICK_DEVICE Panel weights(int layer) const {
    return {shared_address(memory_.weights[layer])};
  }
  MATCHSTICK_DEVICE Panel inputs(int layer) const { return {shared_address(mine_.inputs[layer])}; }
  MATCHSTICK_DEVICE Panel deltas(int layer) const { return {shared_address(mine_.deltas[layer])}; }
  MATCHSTICK_DEVICE Values biases(int layer, int tile) const {
    return from_biases(memory_.biases[layer][tile][lane_index() % 4]);
  }
  MATCHSTICK_DEVICE void sync_group() const { sync_some(barrier_, group_threads); }

  /// A warp takes a row of tiles from every second layer, and pads it with zeros.
  MATCHSTICK_DEVICE void load_weights() {
    for (int layer = 0; layer < last(); ++layer) {
      reinterpret_cast<uint2*>(mine_.inputs[layer][8])[threadIdx.x % group_threads] = {ones, ones};
    }
#pragma unroll 1
    for (int layer = warp_index() / 4; layer <= last(); layer += resident_groups) {
      const Stage& stage = tables_.stage(layer + 1);
      const Tile* from = tables_.member().packed + lane_index() +
                         (stage.packed.first + warp_ * (stage.depth + 1)) * lanes;
      const bool filled = warp_ < stage.own.count;
      const Tile bias = filled ? load_fresh(from + stage.depth * lanes) : Tile{};
      each_tile([&](int k) {
        tiles_[k] = filled && k < stage.depth ? load_fresh(from + k * lanes) : Tile{};
      });
      each_tile([&](int k) { weights(layer).store(warp_, k, swapped(tiles_[k])); });
      if (lane_index() < 4) memory_.biases[layer][warp_][lane_index()] = bias;
    }
    show_stores_to_products();
    __syncthreads();
  }

  MATCHSTICK_DEVICE void load_inputs(const TileRows& rows) {
    each_tile([&](int k) { sums_[k] = rows.inputs(source(), tables_.stage(0).width, k); });
  }

  /// From the inputs in `sums_` to the last hidden layer's output in `tiles_`.
  MATCHSTICK_DEVICE void forward(int row_tile) {
    sync_group();  // after which no product reads the panels of the rows before
#pragma unroll 1
    for (int layer = 0;; ++layer) {
      const Stage& stage = tables_.stage(layer);
      const auto finish = [&](const auto& hidden_of) {
        each_tile([&](int k) {
          const Hidden hidden = hidden_of(k);
          tiles_[k] = hidden.values;
          if (layer > 0) deltas(layer - 1).store(warp_, k, hidden.slopes);
        });
      };
      if (stage.only_relu) {
        finish([&](int k) { return finish_relu(sums_[k]); });
      } else {
        finish([&](int k) { return finish_any(sums_[k], tables_, stage, {row_tile, k}); });
      }
      if (layer == last()) return;
      each_tile([&](int k) { sums_[k] = biases(layer, k); });
      start_batch<4>([&](int k) { start_product<false>(sums_, tiles_[k], weights(layer), k); },
                     sums_);
      each_tile([&](int k) { inputs(layer).store(warp_, k, tiles_[k]); });
      finish_batches<0>(sums_);
    }
  }

  /// Leaves the output's deltas in the first of `tiles_`.
  MATCHSTICK_DEVICE float output(const TileRows& rows, int row_tile) {
    const Targets targets = rows.targets(step_, source(), last_stage().width, row_tile, 0);
    Values sums = biases(last(), 0);
    start_batch<4>([&](int k) { start_product<false>(sums, tiles_[k], weights(last()), k); }, sums);
    each_tile([&](int k) { inputs(last()).store(warp_, k, tiles_[k]); });
    finish_batches<0>(sums);
    const OutputDeltas result =
        take_loss(sums, targets, step_, tables_, last_stage(), {row_tile, 0}, 1);
    tiles_[0] = result.deltas;
    return result.loss;
  }

  /// The output layer has too few rows for wgmma, so its gradient is transposed. While the first
  /// layer's is summed, the next rows load.
  MATCHSTICK_DEVICE void backward(const TileRows& next_rows) {
    const auto output_gradient = [&](int k) {
      start_gradient(output_gradient_, inputs(last()), deltas(last()), k);
      start_product<true>(output_biases_, {{ones, ones, ones, ones}}, deltas(last()), k);
    };
    carry_back<1>(last(), output_gradient, output_gradient_, output_biases_);
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer > 0; --layer) {
      if (layer < last()) carry_back<4>(layer, gradient_of(layer), gradients_[layer]);
    }
    load_inputs(next_rows);
    share_deltas<4>(0);
    start_batch<4>(gradient_of(0), gradients_[0]);
    finish_batches<0>(gradients_[0]);
  }

  struct GradientOf {
    Gradient& sums;
    Panel deltas;
    Panel inputs;
    MATCHSTICK_DEVICE void operator()(int k) const { start_gradient(sums, deltas, inputs, k); }
  };
  MATCHSTICK_DEVICE GradientOf gradient_of(int layer) {
    return {gradients_[layer], deltas(layer), inputs(layer)};
  }

  template <int Width>
  MATCHSTICK_DEVICE void share_deltas(int layer) {
#pragma unroll
    for (int k = 0; k < Width; ++k) deltas(layer).store(warp_, k, tiles_[k]);
    show_stores_to_products();
    sync_group();
  }

  /// From the `Width` tiles of deltas at a layer's output to those at its input, with the layer's
  /// gradient summed meanwhile.
  template <int Width, class StartGradient, class... Sums>
  MATCHSTICK_DEVICE void carry_back(int layer, const StartGradient& gradient, Sums&... sums) {
    const auto product = [&](int k) {
      if (k == 0) return start_product<true, /*Adds=*/false>(sums_, tiles_[0], weights(layer), 0);
      start_product<true>(sums_, tiles_[k], weights(layer), k);
    };
    start_batch<Width>(product, sums_);
    share_deltas<Width>(layer);
    start_batch<4>(gradient, sums...);
    finish_batches<1>(sums_);
    each_tile([&](int k) { tiles_[k] = rounded(sums_[k]) * deltas(layer - 1).load(warp_, k); });
    finish_batches<0>(sums...);
  }

  /// Each group writes its sums over its panels in the order that `BlockSum` reads, and the block
  /// adds them up.
  MATCHSTICK_DEVICE void leave_gradient() {
    sync_group();
    auto* jobs = reinterpret_cast<float(*)[2][lanes][4]>(&mine_);
    const int lane = lane_index();
#pragma unroll
    for (int layer = 0; layer < resident_hidden_layers; ++layer) {
      const Stage& stage = tables_.stage(layer + 1);
      if (layer >= last() || warp_ >= stage.own.count) continue;
      auto* row = jobs + stage.packed.first + warp_ * (stage.depth + 1);
      for (int h = 0; h < 2; ++h) {
        each_tile([&](int k) {
          if (k < stage.depth)
            as_float4(row[k][h][lane]) = as_float4(gradients_[layer].tiles[k].at[h]);
        });
        const int out = feature_at(lane / 4 + 8 * h);
        if (lane % 4 == 0)
          row[stage.depth][0][out / 4][out % 4] = gradients_[layer].biases.at[h][0];
      }
    }
    auto* row = jobs + last_stage().packed.first;
    each_value([&](int h, int i) {
      const int out = position_of(lane % 4 * 4 + i);
      const int in = feature_at(lane / 4 + 8 * h);
      if (warp_ >= last_stage().depth) return;
      row[warp_][out / 8][out % 8 * 4 + in / 4][in % 4] = output_gradient_.at[h][i];
    });
    if (warp_ == 0) as_float4(row[last_stage().depth][0][lane]) = as_float4(output_biases_.at[0]);
    __syncthreads();

    const int count = step_.job_count * 2 * lanes;
    float4* to = reinterpret_cast<float4*>(tables_.member().trace) + blockIdx.x * count;
    for (int i = static_cast<int>(threadIdx.x); i < count; i += threads) {
      const float4 a = reinterpret_cast<const float4*>(&memory_.groups[0])[i];
      const float4 b = reinterpret_cast<const float4*>(&memory_.groups[1])[i];
      to[i] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
    }
  }

  template <class Visit>
  MATCHSTICK_DEVICE static void each_tile(const Visit& visit) {
#pragma unroll
    for (int k = 0; k < resident_width; ++k) visit(k);
  }

  const Step& step_;
  Tables& tables_;
  ResidentMemory& memory_;
  ResidentMemory::Group& mine_;
  int warp_ = warp_index() % 4;  ///< within its group
  int barrier_ = 1 + warp_index() / 4;
  Values sums_[resident_width];
  Tile tiles_[resident_width];
  Gradient gradients_[resident_hidden_layers] = {};
  Values output_gradient_ = {};
  Values output_biases_ = {};
};

/// The host tells from the launch bounds whether the kernel was built with wgmma.
__global__ void __launch_bounds__(has_warp_groups ? ResidentPass::threads : lanes, 1)
    resident_pass([[maybe_unused]] const __grid_constant__ Step step) {
  if constexpr (has_warp_groups) {
    extern __shared__ __align__(128) ResidentMemory resident_memory[];
    __shared__ Tables tables;
    ResidentPass(step, tables, resident_memory[0]).run();
  }
}

}  // namespace matchstick::detail::fused
