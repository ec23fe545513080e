#pragma once

// The first kernel of a step, for a narrow network and a large batch, where writing a trace would
// cost several times the arithmetic. A block keeps all weights in shared memory. Each of its groups
// of four warps takes 64 rows at a time through the network, handing activations on in registers,
// and adds their gradient to sums that stay in registers too. It leaves one gradient a block.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/warp_group.cuh"

namespace matchstick::detail::fused {

inline constexpr int resident_threads = resident_groups * group_threads;

struct ResidentMemory {
  static constexpr int layers = resident_hidden_layers + 1;
  using Band = uint4[Panel::band_bytes / sizeof(uint4)];
  struct Group {
    Band inputs[layers][9];  ///< of each layer, and then ones
    Band deltas[layers][8];  ///< at each layer's output; until they are known, the slopes there
  };

  Band weights[layers][10];       ///< and then a tile of biases
  Group groups[resident_groups];  ///< in the end, each group's gradient
};

/// A `Plain` network has a lone ReLU after each hidden layer and no other element-wise layer. It
/// needs no slopes, and its loop is short enough for the instruction cache.
template <bool Plain>
class ResidentPass {
 public:
  MATCHSTICK_DEVICE ResidentPass(const Step& step, Tables& tables, ResidentMemory& memory)
      : step_(step), tables_(tables), memory_(memory), mine_(memory.groups[warp_index() / 4]) {}

  MATCHSTICK_DEVICE void run() {
    tables_.load(step_, 0);
    if (threadIdx.x == 0) source() = *step_.source;
    __syncthreads();
    int row_tile = static_cast<int>(blockIdx.x) * resident_threads / lanes + warp_index();
    TileRows rows(step_, source(), row_tile);
    load_inputs(rows);
    await_previous_kernel();
    load_weights();

    float loss = 0;
    // Both groups take as many turns, though one may have only padding in the last.
#pragma unroll 1
    while ((row_tile - warp_index()) * tile_side < step_.rows) {
      const int next_tile = row_tile + static_cast<int>(gridDim.x) * resident_threads / lanes;
      Targets targets;
      forward(row_tile, /*meanwhile=*/[&] {
        targets = rows.targets(step_, source(), last_stage().width, row_tile, 0);
        rows = TileRows(step_, source(), next_tile);
      });
      loss += output(targets, row_tile, rows);
      backward(rows);
      row_tile = next_tile;
    }
    double* loss_sum = tables_.member().losses + blockIdx.x * resident_threads + threadIdx.x;
    const double earlier_losses = __ldcg(loss_sum);
    leave_gradient();
    __stcg(loss_sum, earlier_losses + loss);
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
  MATCHSTICK_DEVICE void sync_group() const { sync_some(barrier_, group_threads); }

  /// A lane's share of a bias that is spelt as a sum of bf16 terms along its row. A product with
  /// ones then adds it exactly, and for an eighth of what loading it into the sums would cost.
  MATCHSTICK_DEVICE static std::uint32_t in_terms(float bias) {
    const auto rest = [](float x) { return x - __uint_as_float(round_pair<false>(0, x)); };
    if (lane_index() % 4 == 0) return round_pair<false>(bias, rest(bias));
    return lane_index() % 4 == 1 ? round_pair<false>(rest(rest(bias)), 0) : 0;
  }

  /// Starts sums = biases + `tiles_` times a layer's weights.
  template <class Sums>
  MATCHSTICK_DEVICE void start_forward(Sums& sums, int layer) {
    const auto product = [&](int k) {
      if (k > 0) return start_product<false>(sums, tiles_[k - 1], weights(layer), k - 1);
      start_product<false, /*Adds=*/false>(sums, {{ones, ones, 0, 0}}, weights(layer),
                                           resident_width);
    };
    start_batch<1 + resident_width>(product, sums);
  }

  /// A warp takes a row of tiles from every second layer, and pads it with zeros.
  MATCHSTICK_DEVICE void load_weights() {
    for (int layer = 0; layer < last(); ++layer) {
      reinterpret_cast<uint2*>(mine_.inputs[layer][8])[threadIdx.x % group_threads] = {ones, ones};
    }
    constexpr int turns = (ResidentMemory::layers - 1) / resident_groups + 1;
    const auto layer_of = [](int turn) { return turn * resident_groups + warp_index() / 4; };
    Tile tiles[turns][resident_width] = {};
    float biases[turns][2] = {};
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const Stage& stage = tables_.stage(min(layer_of(turn), last()) + 1);
      const Tile* from =
          tables_.member().packed + (stage.packed.first + warp_ * (stage.depth + 1)) * lanes;
      if (warp_ >= stage.own.count) continue;
      each_tile([&](int k) {
        if (k < stage.depth) tiles[turn][k] = load_fresh(from + k * lanes + lane_index());
      });
      const auto* floats = reinterpret_cast<const float*>(from + stage.depth * lanes);
      for (int h = 0; h < 2; ++h)
        biases[turn][h] = __ldcg(floats + feature_at(lane_index() / 4 + 8 * h));
    }
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      if (layer_of(turn) > last()) break;
      const Panel panel = weights(layer_of(turn));
      each_tile([&](int k) { panel.store(warp_, k, swapped(tiles[turn][k])); });
      panel.store(warp_, resident_width, {{in_terms(biases[turn][0]), in_terms(biases[turn][1])}});
    }
    show_stores_to_products();
    __syncthreads();
  }

  MATCHSTICK_DEVICE void load_inputs(const TileRows& rows) {
    rows.load_inputs<resident_width>(sums_, source(), tables_.stage(0).width, 0);
  }

  /// Rounds `sums_` to `tiles_`, by way of the element-wise layers that come before a dense one.
  MATCHSTICK_DEVICE void activate_before(int layer, int row_tile) {
    if constexpr (Plain) {
      each_tile([&](int k) {
        tiles_[k] = layer > 0 ? rounded</*Relu=*/true>(sums_[k]) : rounded(sums_[k]);
      });
    } else {
      each_tile([&](int k) {
        const Hidden hidden = finish_any(sums_[k], tables_, tables_.stage(layer), {row_tile, k});
        if (layer > 0) deltas(layer - 1).store(warp_, k, hidden.slopes);
        tiles_[k] = hidden.values;
      });
    }
  }

  MATCHSTICK_DEVICE Tile slopes_before(int layer, int k) const {
    return Plain ? relu_slopes(inputs(layer).load(warp_, k)) : deltas(layer - 1).load(warp_, k);
  }

  /// From the inputs in `sums_` to the last hidden layer's output in `tiles_`.
  template <class Meanwhile>
  MATCHSTICK_DEVICE void forward(int row_tile, const Meanwhile& meanwhile) {
    const auto finish = [&](int layer) {
      each_tile([&](int k) { inputs(layer).store(warp_, k, tiles_[k]); });
      finish_batches<0>(sums_);
      activate_before(layer + 1, row_tile);
    };
    activate_before(0, row_tile);
    start_forward(sums_, 0);
    meanwhile();
    sync_group();  // after which no product reads the panels of the rows before
    finish(0);
#pragma unroll(Plain ? resident_hidden_layers : 1)
    for (int layer = 1; layer < resident_hidden_layers && layer < last(); ++layer) {
      start_forward(sums_, layer);
      finish(layer);
    }
  }

  /// Leaves the output's deltas in the first of `tiles_`.
  MATCHSTICK_DEVICE float output(Targets targets, int row_tile, const TileRows& next_rows) {
    Values sums{};
    start_forward(sums, last());
    each_tile([&](int k) { inputs(last()).store(warp_, k, tiles_[k]); });
    next_rows.prefetch_from(step_, source(), tables_.stage(0).width, last_stage().width);
    targets.spell_out(step_, last_stage().width, 0);
    finish_batches<0>(sums);
    const OutputDeltas result =
        take_loss<Plain>(sums, targets, step_, tables_, last_stage(), {row_tile, 0}, 1);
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
    share_deltas<4>(0);
    start_batch<4>(gradient_of(0), gradients_[0]);
    load_inputs(next_rows);
    finish_batches<0>(gradients_[0], gradients_[1], gradients_[2], gradients_[3], output_gradient_,
                      output_biases_);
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
    each_tile([&](int k) { tiles_[k] = rounded(sums_[k]) * slopes_before(layer, k); });
  }

  /// Each group writes its sums over its panels in the order that `BlockSum` reads, and the block
  /// adds them up.
  MATCHSTICK_DEVICE void leave_gradient() {
    __syncthreads();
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
        // A row's four lanes have the same sum. Each writes a copy, which saves a branch.
        row[stage.depth][0][lane % 4 * 4 + out / 4][out % 4] = gradients_[layer].biases.at[h][0];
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
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x); i < count; i += resident_threads) {
      const float4 a = reinterpret_cast<const float4*>(&memory_.groups[0])[i];
      const float4 b = reinterpret_cast<const float4*>(&memory_.groups[1])[i];
      __stcg(to + i, {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w});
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
template <bool Plain>
__global__ void __launch_bounds__(has_warp_groups ? resident_threads : lanes, 1)
    resident_pass([[maybe_unused]] const __grid_constant__ Step step) {
  if constexpr (has_warp_groups) {
    extern __shared__ __align__(128) ResidentMemory resident_memory[];
    __shared__ Tables tables;
    ResidentPass<Plain>(step, tables, resident_memory[0]).run();
  }
}

}  // namespace matchstick::detail::fused
