#pragma once

// A batch through a narrow network, where writing a trace would cost several times the arithmetic.
// A block keeps all weights in shared memory. Each of its groups of four warps takes 64 rows at a
// time through the network, handing activations on in registers, and adds their gradient to sums
// that stay in registers too.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/quad.cuh"
#include "kernels/src/cuda/fused/warp_group.cuh"

namespace matchstick::detail::fused {

inline constexpr int resident_warps = resident_groups * resident_width;
inline constexpr int resident_threads = resident_warps * lanes;

/// A block's shared memory: every layer's weights, and then each group's panels.
struct ResidentMemory {
  using Band = uint4[Panel::band_bytes / sizeof(uint4)];
  Band* bands;
  int layers;

  MATCHSTICK_DEVICE Panel weights(int layer) const {
    return {shared_address(bands + layer * resident_weight_bands)};
  }
  MATCHSTICK_DEVICE Band* of_group(int group) const {
    return bands + layers * (resident_weight_bands + group * resident_group_bands);
  }
  /// What follows the panels.
  MATCHSTICK_DEVICE void* rest() const { return of_group(resident_groups); }
  /// After `spill_gradient` and a barrier: the sum at an index of [job][half][lane].
  MATCHSTICK_DEVICE float4 gradient(int index) const {
    return reinterpret_cast<const float4*>(of_group(0))[index] +
           reinterpret_cast<const float4*>(of_group(1))[index];
  }

  /// A bias is spelt as a sum of bf16 terms along its row of the weights. A product with ones then
  /// adds it exactly, and for an eighth of what loading it into the sums would cost.
  MATCHSTICK_DEVICE static uint2 in_terms(float bias) {
    const auto rest = [](float x) { return x - __uint_as_float(round_pair<false>(0, x)); };
    return {round_pair<false>(bias, rest(bias)), round_pair<false>(rest(rest(bias)), 0)};
  }
};

template <class Visit>
MATCHSTICK_DEVICE void each_tile(const Visit& visit) {
#pragma unroll
  for (int k = 0; k < resident_width; ++k) visit(k);
}

/// A `Plain` network has a lone ReLU after each hidden layer and no other element-wise layer. It
/// needs no slopes, and its loop is short enough for the instruction cache.
template <bool Plain>
class ResidentRows {
 public:
  /// It loads the tables, and starts on the first rows.
  MATCHSTICK_DEVICE ResidentRows(const Step& step, Tables& tables, const ResidentMemory& memory)
      : step_(step), tables_(tables), memory_(memory), mine_(memory.of_group(warp_index() / 4)) {
    tables.load(step_, 0);
    if (threadIdx.x == 0) source() = *step_.source;
    __syncthreads();
    rows_ = TileRows(step_, source(), first_tile() * tile_side);
    load_inputs(rows_);
  }

  /// Sums the gradient of the block's share of the batch, and gives the thread's part of the loss.
  /// It ends by loading the first rows of the next batch.
  MATCHSTICK_DEVICE float train() {
    for (int layer = 0; layer < last(); ++layer) {
      auto* band = mine_ + layer * resident_group_bands + resident_input_bands - 1;
      reinterpret_cast<uint2*>(band)[threadIdx.x % group_threads] = {ones, ones};
    }
#pragma unroll
    for (Gradient& gradient : gradients_) gradient = {};
    output_gradient_ = output_biases_ = {};

    const int warp = warp_index();
    const int stride = static_cast<int>(gridDim.x) * resident_warps;
    // Both groups take as many turns, though one may have only padding in the last.
    const auto has_turn = [&](int row_tile) { return (row_tile - warp) * tile_side < step_.rows; };
    float loss = 0;
#pragma unroll 1
    for (int row_tile = first_tile(); has_turn(row_tile); row_tile += stride) {
      Targets targets;
      forward(row_tile, /*meanwhile=*/[&] {
        targets = rows_.targets(step_, source(), last_stage().width, row_tile, 0);
        const int next = row_tile + stride;
        rows_ = TileRows(step_, source(),
                         has_turn(next) ? next * tile_side : step_.rows + warp * tile_side);
      });
      loss += output(targets, row_tile, rows_);
      backward(rows_);
    }
    return loss;
  }

  /// After a barrier: each group writes its sums over its panels, in the order of the packed
  /// weights.
  MATCHSTICK_DEVICE void spill_gradient() {
    auto* jobs = reinterpret_cast<float(*)[2][lanes][4]>(mine_);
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
  }

 private:
  static constexpr std::uint32_t ones = 0x3f803f80;  ///< two in bf16

  MATCHSTICK_DEVICE static Source& source() {
    __shared__ Source copy;
    return copy;
  }
  MATCHSTICK_DEVICE int last() const { return step_.layers - 1; }
  MATCHSTICK_DEVICE const Stage& last_stage() const { return tables_.stage(step_.layers); }
  MATCHSTICK_DEVICE static int first_tile() {
    return static_cast<int>(blockIdx.x) * resident_warps + warp_index();
  }
  MATCHSTICK_DEVICE Panel weights(int layer) const { return memory_.weights(layer); }
  MATCHSTICK_DEVICE Panel inputs(int layer) const {
    return {shared_address(mine_ + layer * resident_group_bands)};
  }
  /// At the layer's output. Until they are known, the slopes there.
  MATCHSTICK_DEVICE Panel deltas(int layer) const {
    return {inputs(layer).address + resident_input_bands * Panel::band_bytes};
  }
  MATCHSTICK_DEVICE void sync_group() const { sync_some(barrier_, group_threads); }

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

  const Step& step_;
  const Tables& tables_;
  const ResidentMemory& memory_;
  ResidentMemory::Band* mine_;
  int warp_ = warp_index() % 4;  ///< within its group
  int barrier_ = 1 + warp_index() / 4;
  TileRows rows_;
  Values sums_[resident_width];
  Tile tiles_[resident_width];
  Gradient gradients_[resident_hidden_layers];
  Values output_gradient_;
  Values output_biases_;
};

/// The host tells from a kernel's launch bounds whether it was built with wgmma.
#define MATCHSTICK_RESIDENT_KERNEL \
  __global__ void __launch_bounds__(has_warp_groups ? resident_threads : lanes, 1)

}  // namespace matchstick::detail::fused
