#pragma once

// The two ways in which the kernel that predicts multiplies a warpgroup's values by a layer's
// weights. Each says how a block stores the weights, and holds a warp's operands. Its `wholes` are
// the values, rounded to its 16-bit `type`.

#include "kernels/src/cuda/fused/resident/weights.cuh"

namespace matchstick::detail::fused {

/// Rounds both operands to fp16.
struct Fp16Product {
  static constexpr int warps = 16;
  static constexpr int layer_bytes = ResidentMemory::weights_bytes;
  Tile wholes[resident_width];

  MATCHSTICK_DEVICE static Operands type() { return {/*fp16=*/true}; }

  MATCHSTICK_DEVICE static void store(const ResidentBlock& block, const ParameterVector& vector,
                                      const float (&values)[4]) {
    store_operands(block, vector, values, type());
  }

  template <bool Relu = false>
  MATCHSTICK_DEVICE void set(int tile, const FloatTile& values) {
    wholes[tile] = type().round<Relu>(values);
  }

  /// Starts the product of the first `Depth` tiles and a layer's weights, as `start_forward` does.
  template <int Depth, class Sums>
  MATCHSTICK_DEVICE void start(Sums& sums, const ResidentBlock& block, int layer,
                               const Tile& factors) const {
    start_forward<Depth>(type(), sums, wholes, block.weights(layer), factors);
  }
};

/// Has the range of float32, and about 20 of its 24 bits, for four times the work. Each operand is
/// split into a *head* of tf32's 11 bits and a *tail*. The heads are multiplied in tf32. The two
/// terms with a tail are two thousand times smaller, so bf16 is enough for them.
struct SplitProduct {
  static constexpr int warps = 12;
  /// A layer has its weights' heads in bf16, its biases, the tails, and the heads in float32.
  static constexpr int layer_bytes =
      ResidentMemory::weights_bytes + 3 * ResidentMemory::matrix_bytes;
  FloatTile heads[resident_width];
  /// The tails are negated, which saves an instruction in a ReLU. The weights' bf16 heads are
  /// negated too, so the product of the two has the right sign.
  Tile tails[resident_width];
  Tile wholes[resident_width];

  MATCHSTICK_DEVICE static Operands type() { return {/*fp16=*/false}; }

  MATCHSTICK_DEVICE static void store(const ResidentBlock& block, ParameterVector vector,
                                      const float (&values)[4]) {
    if (vector.biases || vector.filled == 0) return store_operands(block, vector, values, type());
    const int layer = vector.operand / ResidentMemory::weights_bytes;
    const int in_layer = vector.operand % ResidentMemory::weights_bytes;
    // A band of float32 numbers has half as many positions, so there are twice as many bands.
    const int first_head = heads_at(block, layer) + in_layer + in_layer / band_bytes * band_bytes;
    float negated_head[4];
    float tail[4];
    repeat<4>([&](int i) {
      const float head = nearest_tf32(values[i]);
      negated_head[i] = -head;
      tail[i] = values[i] - head;
      *shared_pointer<float>(block.base + first_head + i * band_bytes) = head;
    });
    store_operands(block, vector, negated_head, type());
    vector.operand = tails_at(block, layer) + in_layer;
    store_operands(block, vector, tail, type());
  }

  template <bool Relu = false>
  MATCHSTICK_DEVICE void set(int tile, const FloatTile& values) {
    FloatTile tail;
    each_value([&](int h, int i) {
      heads[tile].at[h][i] = nearest_tf32<Relu>(values.at[h][i]);
      tail.at[h][i] = heads[tile].at[h][i] - values.at[h][i];
    });
    tails[tile] = type().round(tail);
    wholes[tile] = type().round<Relu>(values);
    if constexpr (!Relu) return;
    // This clears the tail of a negative value, whose whole is 0, and changes no other.
    repeat<4>([&](int i) {
      tails[tile].words[i] = min_of_bf16_pairs(tails[tile].words[i], wholes[tile].words[i]);
    });
  }

  template <int Depth, class Sums>
  MATCHSTICK_DEVICE void start(Sums& sums, const ResidentBlock& block, int layer,
                               const Tile& factors) const {
    const SharedMatrix weights_tails{block.base + tails_at(block, layer)};
    const SharedMatrix weights_heads{block.base + heads_at(block, layer)};
    start_forward<Depth>(type(), sums, tails, block.weights(layer), factors);
    start_wgmma_group<Depth>(
        [&](int k) { start_product<false>(type(), sums, wholes[k], weights_tails, k); });
    start_wgmma_group<2 * Depth>(
        [&](int k) { start_tf32_product(sums, heads[k / 2], weights_heads, k); });
  }

 private:
  MATCHSTICK_DEVICE static int tails_at(const ResidentBlock& block, int layer) {
    return ResidentMemory::weights(block.step.resident.layers) +
           layer * 3 * ResidentMemory::matrix_bytes;
  }
  MATCHSTICK_DEVICE static int heads_at(const ResidentBlock& block, int layer) {
    return tails_at(block, layer) + ResidentMemory::matrix_bytes;
  }
};

}  // namespace matchstick::detail::fused
