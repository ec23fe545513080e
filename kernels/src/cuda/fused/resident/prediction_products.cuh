#pragma once

// The two ways in which the kernel that predicts multiplies a warpgroup's values by a layer's
// weights. Each says how a block stores the weights, and holds a warp's operands.

#include <cfloat>

#include "kernels/src/cuda/fused/resident/parameters.cuh"

namespace matchstick::detail::fused {

/// Rounds both operands to fp16.
struct Fp16Product {
  static constexpr int warps = 16;
  static constexpr int layer_bytes = ResidentMemory::weights_bytes;
  static constexpr float largest = 65504;
  Tile tiles[resident_width];

  MATCHSTICK_DEVICE static void store(const ResidentBlock& block, const ParameterVector& vector,
                                      const float (&values)[4]) {
    store_operands(block, vector, values, {/*fp16=*/true});
  }

  template <bool Relu = false>
  MATCHSTICK_DEVICE void set(int tile, const FloatTile& values) {
    tiles[tile] = Operands{/*fp16=*/true}.round<Relu>(values);
  }

  /// Starts the product of the first `Depth` tiles and a layer's weights, plus its biases.
  template <int Depth, class Sums>
  MATCHSTICK_DEVICE void start(Sums& sums, const ResidentBlock& block, int layer) const {
    start_forward<Depth>({/*fp16=*/true}, sums, tiles, block.weights(layer));
  }
};

/// Has the range of float32, and nearly its precision, for four times the work. Each operand is
/// split into a *head* of tf32's 11 bits and a *tail*. The heads are multiplied in tf32. The two
/// terms with a tail are a thousand times smaller, so bf16 is enough for them.
struct SplitProduct {
  static constexpr int warps = 12;
  /// A layer has its weights' heads in bf16, its biases, the tails, and the heads in float32.
  static constexpr int layer_bytes =
      ResidentMemory::weights_bytes + 3 * ResidentMemory::matrix_bytes;
  static constexpr float largest = FLT_MAX;
  FloatTile heads[resident_width];
  Tile tails[resident_width];
  Tile wholes[resident_width];

  MATCHSTICK_DEVICE static void store(const ResidentBlock& block, ParameterVector vector,
                                      const float (&values)[4]) {
    if (vector.biases || vector.filled == 0) return store_operands(block, vector, values, bf16());
    const int layer = vector.operand / ResidentMemory::weights_bytes;
    const int in_layer = vector.operand % ResidentMemory::weights_bytes;
    // A band of float32 numbers has half as many positions, so there are twice as many bands.
    const int first_head = heads_at(block, layer) + in_layer + in_layer / band_bytes * band_bytes;
    float head[4];
    float tail[4];
    repeat<4>([&](int i) {
      head[i] = head_of(values[i]);
      tail[i] = values[i] - head[i];
      *shared_pointer<float>(block.base + first_head + i * band_bytes) = head[i];
    });
    store_operands(block, vector, head, bf16());
    vector.operand = tails_at(block, layer) + in_layer;
    store_operands(block, vector, tail, bf16());
  }

  template <bool Relu = false>
  MATCHSTICK_DEVICE void set(int tile, FloatTile values) {
    FloatTile tail;
    each_value([&](int h, int i) {
      float& value = values.at[h][i];
      if constexpr (Relu) value = at_least_zero(value);
      heads[tile].at[h][i] = head_of(value);
      tail.at[h][i] = value - heads[tile].at[h][i];
    });
    tails[tile] = bf16().round(tail);
    wholes[tile] = bf16().round(values);
  }

  template <int Depth, class Sums>
  MATCHSTICK_DEVICE void start(Sums& sums, const ResidentBlock& block, int layer) const {
    const SharedMatrix weights_tails{block.base + tails_at(block, layer)};
    const SharedMatrix weights_heads{block.base + heads_at(block, layer)};
    start_forward<Depth>(bf16(), sums, tails, block.weights(layer));
    start_wgmma_group<Depth>(
        [&](int k) { start_product<false>(bf16(), sums, wholes[k], weights_tails, k); });
    start_wgmma_group<2 * Depth>(
        [&](int k) { start_tf32_product(sums, heads[k / 2], weights_heads, k); });
  }

 private:
  MATCHSTICK_DEVICE static Operands bf16() { return {/*fp16=*/false}; }
  MATCHSTICK_DEVICE static float head_of(float value) {
    return __uint_as_float(__float_as_uint(value) & 0xffffe000);
  }
  MATCHSTICK_DEVICE static int tails_at(const ResidentBlock& block, int layer) {
    return ResidentMemory::weights(block.step.resident.layers) +
           layer * 3 * ResidentMemory::matrix_bytes;
  }
  MATCHSTICK_DEVICE static int heads_at(const ResidentBlock& block, int layer) {
    return tails_at(block, layer) + ResidentMemory::matrix_bytes;
  }
};

}  // namespace matchstick::detail::fused
