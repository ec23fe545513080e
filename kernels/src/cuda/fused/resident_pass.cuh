#pragma once

// The first kernel of a step, for a narrow network and a large batch. The blocks divide the batch,
// and leave one gradient each for the weight pass.

#include "kernels/src/cuda/fused/resident_rows.cuh"

namespace matchstick::detail::fused {

/// A warp takes a row of packed tiles from every second layer, and pads it with zeros.
MATCHSTICK_DEVICE void load_weights(const ResidentMemory& memory, const Tables& tables) {
  constexpr int turns = resident_hidden_layers / resident_groups + 1;
  const auto layer_of = [](int turn) { return turn * resident_groups + warp_index() / 4; };
  const int out = warp_index() % 4;
  const int lane = lane_index();
  Tile tiles[turns][resident_width] = {};
  float biases[turns][2] = {};
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const Stage& stage = tables.stage(min(layer_of(turn) + 1, memory.layers));
    const Tile* from =
        tables.member().packed + (stage.packed.first + out * (stage.depth + 1)) * lanes;
    if (out >= stage.own.count) continue;
    each_tile([&](int k) {
      if (k < stage.depth) tiles[turn][k] = load_fresh(from + k * lanes + lane);
    });
    const auto* floats = reinterpret_cast<const float*>(from + stage.depth * lanes);
    for (int h = 0; h < 2; ++h) biases[turn][h] = __ldcg(floats + feature_at(lane / 4 + 8 * h));
  }
  const auto share_of = [&](float bias) {
    const uint2 terms = ResidentMemory::in_terms(bias);
    return lane % 4 == 0 ? terms.x : lane % 4 == 1 ? terms.y : 0;
  };
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (layer_of(turn) >= memory.layers) break;
    const Panel panel = memory.weights(layer_of(turn));
    each_tile([&](int k) { panel.store(out, k, swapped(tiles[turn][k])); });
    panel.store(out, resident_width, {{share_of(biases[turn][0]), share_of(biases[turn][1])}});
  }
  show_stores_to_products();
  __syncthreads();
}

template <bool Plain>
MATCHSTICK_RESIDENT_KERNEL resident_pass([[maybe_unused]] const __grid_constant__ Step step) {
  if constexpr (has_warp_groups) {
    extern __shared__ __align__(128) ResidentMemory::Band resident_bands[];
    __shared__ Tables tables;
    const ResidentMemory memory{resident_bands, step.layers};
    ResidentRows<Plain> rows(step, tables, memory);
    await_previous_kernel();
    load_weights(memory, tables);
    const float loss = rows.train();

    double* loss_sum = tables.member().losses + blockIdx.x * resident_threads + threadIdx.x;
    const double earlier_losses = __ldcg(loss_sum);
    __syncthreads();
    rows.spill_gradient();
    __syncthreads();
    const int count = step.job_count * 2 * lanes;
    float4* to = reinterpret_cast<float4*>(tables.member().trace) + blockIdx.x * count;
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x); i < count; i += resident_threads) {
      __stcg(to + i, memory.gradient(i));
    }
    __stcg(loss_sum, earlier_losses + loss);
  }
}

}  // namespace matchstick::detail::fused
