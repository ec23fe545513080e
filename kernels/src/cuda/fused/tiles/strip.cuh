#pragma once

// A *strip* is a warp's 16 rows of a `SharedMatrix`, which are four tiles side by side.

#include "kernels/src/cuda/fused/tiles/warp_group.cuh"

namespace matchstick::detail::fused {

using Strip = Tile[4];
using FloatStrip = FloatTile[4];

MATCHSTICK_DEVICE void store_strip(SharedRows to, const Strip& strip) {
  repeat<4>([&](int k) { to.store(k, strip[k]); });
}

/// Gives `as_right_operand(transposed(t))` of a tile t in one instruction. `from` is for the first
/// 16 rows of its matrix.
MATCHSTICK_DEVICE Tile load_transposed(SharedRows from, int row_tile, int tile) {
  Tile t{};
  asm volatile(
      "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
      : MATCHSTICK_TILE("=r", t)
      : "r"(from.address + 2 * (tile * band_bytes + row_tile * SharedMatrix::quadrant_bytes))
      : "memory");
  return t;
}

/// A warpgroup calls this to add a b^T to the sums, or a b if `Transposed`, and to wait for them.
template <bool Transposed, class Sums>
MATCHSTICK_DEVICE void multiply_strip(Operands operands, Sums& sums, const Strip& a,
                                      SharedMatrix b) {
  start_wgmma_group<4>([&](int k) { start_product<Transposed>(operands, sums, a[k], b, k); }, sums);
  wait_wgmma_groups<0>(sums);
}

/// Has one bit for each of a lane's values in a strip of a ReLU's outputs, which says whether it is
/// not zero. The k-th byte is for the k-th tile, and its top bit for that tile's first value.
struct ReluBits {
  std::uint32_t word;

  MATCHSTICK_DEVICE static ReluBits of(const Strip& outputs) {
    // Each word collects two tiles: even values in its low half, and odd ones in its high half.
    std::uint32_t pairs[2] = {};
    repeat<4>([&](int k) {
      const Tile mask = relu_mask(outputs[k]);
      repeat<4>(
          [&](int i) { pairs[k / 2] |= mask.words[i] & ((0x400080U << (k % 2 * 8)) >> (2 * i)); });
    });
    return {__byte_perm(pairs[0], pairs[1], 0x5410) | __byte_perm(pairs[0], pairs[1], 0x7632)};
  }

  /// Gives the `relu_mask` of the k-th tile.
  MATCHSTICK_DEVICE Tile mask(int k) const {
    Tile mask;
    repeat<4>([&](int i) {
      // This selector fills each half of a word with the top bit of an operand's k-th byte.
      asm("prmt.b32 %0, %1, %2, %3;"
          : "=r"(mask.words[i])
          : "r"(word << 2 * i), "r"(word << (2 * i + 1)), "r"(0xcc88 + 0x1111 * k));
    });
    return mask;
  }
};

}  // namespace matchstick::detail::fused
