#pragma once

// The forward and backward pass of the resident and persistent forms. They are for narrow networks,
// where saving the activations to global memory would cost several times the arithmetic. A block
// keeps all weights in shared memory. Each of its warpgroups takes 64 rows at a time through the
// network with the activations in registers, and adds their gradient to sums that stay in registers
// too.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/warp_group.cuh"

namespace matchstick::detail::fused {

inline constexpr int resident_warps = resident_warpgroups * resident_width;
inline constexpr int resident_threads = resident_warps * lanes;

/// A block's shared memory holds every layer's weights, and then each warpgroup's matrices.
struct ResidentMemory {
  using Band = uint4[SharedMatrix::band_bytes / sizeof(uint4)];
  Band* bands;
  int layers;

  MATCHSTICK_DEVICE SharedMatrix weights(int layer) const {
    return {shared_address(bands + layer * resident_weight_bands)};
  }
  MATCHSTICK_DEVICE Band* of_warpgroup(int warpgroup) const {
    return bands + layers * (resident_weight_bands + warpgroup * resident_warpgroup_bands);
  }
  /// Returns the free memory after the matrices.
  MATCHSTICK_DEVICE void* rest() const { return of_warpgroup(resident_warpgroups); }
  /// Returns the block's gradient at an index into [tile][half][lane]. It is valid after
  /// `store_gradient` and a barrier.
  MATCHSTICK_DEVICE float4 gradient(int index) const {
    return reinterpret_cast<const float4*>(of_warpgroup(0))[index] +
           reinterpret_cast<const float4*>(of_warpgroup(1))[index];
  }

  /// Splits a bias into three bf16 terms, which are stored after its row of weights. A product with
  /// ones then adds the bias exactly, for an eighth of the cost of loading it into the sums.
  MATCHSTICK_DEVICE static uint2 as_bf16_terms(float bias) {
    const auto rest = [](float x) { return x - __uint_as_float(round_pair<false>(0, x)); };
    return {round_pair<false>(bias, rest(bias)), round_pair<false>(rest(rest(bias)), 0)};
  }
};

template <class Visit>
MATCHSTICK_DEVICE void each_tile(const Visit& visit) {
#pragma unroll
  for (int k = 0; k < resident_width; ++k) visit(k);
}

/// On the `FastPath`, each hidden layer has a single ReLU, and there is no other element-wise
/// operation. That needs no stored derivatives, and the loop is short enough for the instruction
/// cache.
template <bool FastPath>
class ResidentRows {
 public:
  /// Loads the tables, and starts to load the first rows.
  MATCHSTICK_DEVICE ResidentRows(const StepArguments& step, SharedTables& tables,
                                 const ResidentMemory& memory)
      : step_(step),
        tables_(tables),
        memory_(memory),
        bands_(memory.of_warpgroup(warp_index() / 4)) {
    tables.load(step_, 0);
    if (threadIdx.x == 0) source() = *step_.source;
    __syncthreads();
    rows_ = TileRows(step_, source(), first_tile() * tile_side);
    load_inputs(rows_);
  }

  /// Sums the gradient of the block's share of the batch, and returns the thread's part of the
  /// loss. It ends by loading the first rows of the next batch.
  MATCHSTICK_DEVICE float train() {
    for (int layer = 0; layer < last(); ++layer) {
      auto* band = bands_ + layer * resident_warpgroup_bands + resident_input_bands - 1;
      reinterpret_cast<uint2*>(band)[threadIdx.x % warpgroup_threads] = {ones, ones};
    }
#pragma unroll
    for (LayerGradient& gradient : layer_gradients_) gradient = {};
    last_weights_gradient_ = last_biases_gradient_ = {};

    const int warp = warp_index();
    const int stride = static_cast<int>(gridDim.x) * resident_warps;
    // Both warpgroups take the same number of turns, though one's last may be all padding.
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

  /// Writes the warpgroup's gradient over its matrices, in the order of the packed weights. The
  /// block must synchronize first.
  MATCHSTICK_DEVICE void store_gradient() {
    auto* parameter_tiles = reinterpret_cast<float(*)[2][lanes][4]>(bands_);
    const int lane = lane_index();
#pragma unroll
    for (int layer = 0; layer < resident_hidden_layers; ++layer) {
      const Stage& stage = tables_.stage(layer + 1);
      if (layer >= last() || warp_ >= stage.outputs.count) continue;
      auto* row = parameter_tiles + stage.packed.first + warp_ * (stage.input_tiles + 1);
      for (int h = 0; h < 2; ++h) {
        each_tile([&](int k) {
          if (k < stage.input_tiles)
            as_float4(row[k][h][lane]) = as_float4(layer_gradients_[layer].tiles[k].at[h]);
        });
        const int out = feature_at(lane / 4 + 8 * h);
        // A row's four lanes have the same sum. Each writes a copy, which saves a branch.
        row[stage.input_tiles][0][lane % 4 * 4 + out / 4][out % 4] =
            layer_gradients_[layer].biases.at[h][0];
      }
    }
    auto* row = parameter_tiles + last_stage().packed.first;
    each_value([&](int h, int i) {
      const int out = position_of(lane % 4 * 4 + i);
      const int in = feature_at(lane / 4 + 8 * h);
      if (warp_ >= last_stage().input_tiles) return;
      row[warp_][out / 8][out % 8 * 4 + in / 4][in % 4] = last_weights_gradient_.at[h][i];
    });
    if (warp_ == 0)
      as_float4(row[last_stage().input_tiles][0][lane]) = as_float4(last_biases_gradient_.at[0]);
  }

 private:
  static constexpr std::uint32_t ones = 0x3f803f80;  ///< This is a pair of ones in bf16.

  MATCHSTICK_DEVICE static RowSource& source() {
    __shared__ RowSource copy;
    return copy;
  }
  MATCHSTICK_DEVICE int last() const { return step_.layers - 1; }
  MATCHSTICK_DEVICE const Stage& last_stage() const { return tables_.stage(step_.layers); }
  MATCHSTICK_DEVICE static int first_tile() {
    return static_cast<int>(blockIdx.x) * resident_warps + warp_index();
  }
  MATCHSTICK_DEVICE SharedMatrix weights(int layer) const { return memory_.weights(layer); }
  MATCHSTICK_DEVICE SharedMatrix inputs(int layer) const {
    return {shared_address(bands_ + layer * resident_warpgroup_bands)};
  }
  /// Holds the gradient at the layer's output. Until that is known, it holds the derivatives there.
  MATCHSTICK_DEVICE SharedMatrix output_gradients(int layer) const {
    return {inputs(layer).address + resident_input_bands * SharedMatrix::band_bytes};
  }
  MATCHSTICK_DEVICE void sync_warpgroup() const {
    __barrier_sync_count(barrier_, warpgroup_threads);
  }

  /// Starts the product of `tiles_` and a layer's weights, plus its biases.
  template <class Sums>
  MATCHSTICK_DEVICE void start_forward(Sums& sums, int layer) {
    const auto product = [&](int k) {
      if (k > 0) return start_product<false>(sums, tiles_[k - 1], weights(layer), k - 1);
      start_product<false, /*Adds=*/false>(sums, {{ones, ones, 0, 0}}, weights(layer),
                                           resident_width);
    };
    start_wgmma_group<1 + resident_width>(product, sums);
  }

  MATCHSTICK_DEVICE void load_inputs(const TileRows& rows) {
    rows.load_inputs<resident_width>(sums_, source(), tables_.stage(0).width, 0);
  }

  /// Applies the element-wise operations before a dense layer to `sums_`, and rounds the result
  /// into `tiles_`.
  MATCHSTICK_DEVICE void activate_before(int layer, int row_tile) {
    if constexpr (FastPath) {
      each_tile([&](int k) {
        tiles_[k] = layer > 0 ? rounded</*Relu=*/true>(sums_[k]) : rounded(sums_[k]);
      });
    } else {
      each_tile([&](int k) {
        const HiddenOutput hidden =
            finish_any(sums_[k], tables_, tables_.stage(layer), {row_tile, k});
        if (layer > 0) output_gradients(layer - 1).store(warp_, k, hidden.derivatives);
        tiles_[k] = hidden.values;
      });
    }
  }

  MATCHSTICK_DEVICE Tile derivatives_before(int layer, int k) const {
    return FastPath ? relu_derivatives(inputs(layer).load(warp_, k))
                    : output_gradients(layer - 1).load(warp_, k);
  }

  /// Takes the inputs in `sums_` to the last hidden layer's output in `tiles_`.
  template <class Meanwhile>
  MATCHSTICK_DEVICE void forward(int row_tile, const Meanwhile& meanwhile) {
    const auto finish = [&](int layer) {
      each_tile([&](int k) { inputs(layer).store(warp_, k, tiles_[k]); });
      wait_wgmma_groups<0>(sums_);
      activate_before(layer + 1, row_tile);
    };
    activate_before(0, row_tile);
    start_forward(sums_, 0);
    meanwhile();
    sync_warpgroup();  // After this, no product still reads the matrices of the previous rows.
    finish(0);
#pragma unroll(FastPath ? resident_hidden_layers : 1)
    for (int layer = 1; layer < resident_hidden_layers && layer < last(); ++layer) {
      start_forward(sums_, layer);
      finish(layer);
    }
  }

  /// Runs the output layer and the loss, and leaves the gradient in the first of `tiles_`.
  MATCHSTICK_DEVICE float output(Targets targets, int row_tile, const TileRows& next_rows) {
    FloatTile sums{};
    start_forward(sums, last());
    each_tile([&](int k) { inputs(last()).store(warp_, k, tiles_[k]); });
    next_rows.prefetch_from(step_, source(), tables_.stage(0).width, last_stage().width);
    targets.expand_class(step_, last_stage().width, 0);
    wait_wgmma_groups<0>(sums);
    const LossResult result =
        loss_and_gradient<FastPath>(sums, targets, step_, tables_, last_stage(), {row_tile, 0}, 1);
    tiles_[0] = result.gradients;
    return result.loss;
  }

  /// The output layer has too few rows for wgmma, so its weights' gradient is computed transposed.
  /// The next rows load while the first layer's gradient is summed.
  MATCHSTICK_DEVICE void backward(const TileRows& next_rows) {
    const auto last_gradient = [&](int k) {
      start_gradient(last_weights_gradient_, inputs(last()), output_gradients(last()), k);
      start_product<true>(last_biases_gradient_, {{ones, ones, ones, ones}},
                          output_gradients(last()), k);
    };
    backward_layer<1>(last(), last_gradient, last_weights_gradient_, last_biases_gradient_);
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer > 0; --layer) {
      if (layer < last()) backward_layer<4>(layer, gradient_of(layer), layer_gradients_[layer]);
    }
    share_gradients<4>(0);
    start_wgmma_group<4>(gradient_of(0), layer_gradients_[0]);
    load_inputs(next_rows);
    wait_wgmma_groups<0>(layer_gradients_[0], layer_gradients_[1], layer_gradients_[2],
                         layer_gradients_[3], last_weights_gradient_, last_biases_gradient_);
  }

  struct GradientOf {
    LayerGradient& sums;
    SharedMatrix output_gradients;
    SharedMatrix inputs;
    MATCHSTICK_DEVICE void operator()(int k) const {
      start_gradient(sums, output_gradients, inputs, k);
    }
  };
  MATCHSTICK_DEVICE GradientOf gradient_of(int layer) {
    return {layer_gradients_[layer], output_gradients(layer), inputs(layer)};
  }

  template <int Width>
  MATCHSTICK_DEVICE void share_gradients(int layer) {
#pragma unroll
    for (int k = 0; k < Width; ++k) output_gradients(layer).store(warp_, k, tiles_[k]);
    fence_async_proxy();
    sync_warpgroup();
  }

  /// Takes the `Width` tiles of gradient at a layer's output back to its input, and meanwhile sums
  /// the gradient of the layer's weights.
  template <int Width, class StartGradient, class... Sums>
  MATCHSTICK_DEVICE void backward_layer(int layer, const StartGradient& gradient, Sums&... sums) {
    const auto product = [&](int k) {
      if (k == 0) return start_product<true, /*Adds=*/false>(sums_, tiles_[0], weights(layer), 0);
      start_product<true>(sums_, tiles_[k], weights(layer), k);
    };
    start_wgmma_group<Width>(product, sums_);
    share_gradients<Width>(layer);
    start_wgmma_group<4>(gradient, sums...);
    wait_wgmma_groups<1>(sums_);
    each_tile([&](int k) { tiles_[k] = rounded(sums_[k]) * derivatives_before(layer, k); });
  }

  const StepArguments& step_;
  const SharedTables& tables_;
  const ResidentMemory& memory_;
  ResidentMemory::Band* bands_;
  int warp_ = warp_index() % 4;  ///< The warp's index within its warpgroup.
  int barrier_ = 1 + warp_index() / 4;
  TileRows rows_;
  FloatTile sums_[resident_width];
  Tile tiles_[resident_width];
  LayerGradient layer_gradients_[resident_hidden_layers];
  FloatTile last_weights_gradient_;
  FloatTile last_biases_gradient_;
};

/// The host reads a kernel's launch bounds to learn whether it was compiled with wgmma.
#define MATCHSTICK_RESIDENT_KERNEL \
  __global__ void __launch_bounds__(has_wgmma ? resident_threads : lanes, 1)

}  // namespace matchstick::detail::fused
