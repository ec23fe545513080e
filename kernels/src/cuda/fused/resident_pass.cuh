#pragma once

// The first kernel of a step in the resident form, which is for a narrow network and a large batch.
// The blocks divide the batch, and each writes its gradient for the weight pass to add up.

#include "kernels/src/cuda/fused/resident_rows.cuh"

namespace matchstick::detail::fused {

/// Copies the weights to shared memory. A warp takes one row of packed tiles from every second
/// layer, and pads it with zeros.
MATCHSTICK_DEVICE void load_weights(const ResidentMemory& memory, const SharedTables& tables) {
  constexpr int turns = resident_hidden_layers / resident_warpgroups + 1;
  const auto layer_of = [](int turn) { return turn * resident_warpgroups + warp_index() / 4; };
  const int out = warp_index() % 4;
  const int lane = lane_index();
  Tile tiles[turns][resident_width] = {};
  float biases[turns][2] = {};
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const Stage& stage = tables.stage(min(layer_of(turn) + 1, memory.layers));
    const Tile* from =
        tables.member().packed + (stage.packed.first + out * (stage.input_tiles + 1)) * lanes;
    if (out >= stage.outputs.count) continue;
    each_tile([&](int k) {
      if (k < stage.input_tiles) tiles[turn][k] = load_from_l2(from + k * lanes + lane);
    });
    const auto* floats = reinterpret_cast<const float*>(from + stage.input_tiles * lanes);
    for (int h = 0; h < 2; ++h) biases[turn][h] = __ldcg(floats + feature_at(lane / 4 + 8 * h));
  }
  const auto share_of = [&](float bias) {
    const uint2 terms = ResidentMemory::as_bf16_terms(bias);
    return lane % 4 == 0 ? terms.x : lane % 4 == 1 ? terms.y : 0;
  };
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (layer_of(turn) >= memory.layers) break;
    const SharedMatrix matrix = memory.weights(layer_of(turn));
    each_tile([&](int k) { matrix.store(out, k, as_right_operand(tiles[turn][k])); });
    matrix.store(out, resident_width, {{share_of(biases[turn][0]), share_of(biases[turn][1])}});
  }
  fence_async_proxy();
  __syncthreads();
}

template <bool FastPath>
MATCHSTICK_RESIDENT_KERNEL resident_pass(
    [[maybe_unused]] const __grid_constant__ StepArguments step) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) ResidentMemory::Band resident_bands[];
    __shared__ SharedTables tables;
    const ResidentMemory memory{resident_bands, step.layers};
    ResidentRows<FastPath> rows(step, tables, memory);
    await_previous_kernel();
    load_weights(memory, tables);
    const float loss = rows.train();

    double* loss_sum = tables.member().losses + blockIdx.x * resident_threads + threadIdx.x;
    const double earlier_losses = __ldcg(loss_sum);
    __syncthreads();
    rows.store_gradient();
    __syncthreads();
    const int count = step.tile_count * 2 * lanes;
    float4* to = reinterpret_cast<float4*>(tables.member().workspace) + blockIdx.x * count;
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x); i < count; i += resident_threads) {
      __stcg(to + i, memory.gradient(i));
    }
    __stcg(loss_sum, earlier_losses + loss);
  }
}

}  // namespace matchstick::detail::fused
