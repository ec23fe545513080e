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

/// Returns a byte that says which of a lane's eight values are not zero. The first is the top bit.
MATCHSTICK_DEVICE std::uint32_t nonzero_bits(const Tile& t) {
  const Tile bits = through_relu({{0x400080, 0x100020, 0x40008, 0x10002}}, t);
  const std::uint32_t halves = bits.words[0] | bits.words[1] | bits.words[2] | bits.words[3];
  return (halves | halves >> 16) & 0xff;
}

/// Clears the values of a strip whose bits are 0. The mask's k-th byte is for the k-th tile.
MATCHSTICK_DEVICE void apply_mask(Strip& strip, std::uint32_t mask) {
  repeat<4>([&](int k) {
    repeat<4>([&](int i) {
      // This selector fills each half of a word with the top bit of an operand's k-th byte.
      std::uint32_t kept = 0;
      asm("prmt.b32 %0, %1, %2, %3;"
          : "=r"(kept)
          : "r"(mask << 2 * i), "r"(mask << (2 * i + 1)), "r"(0xcc88 + 0x1111 * k));
      strip[k].words[i] &= kept;
    });
  });
}

}  // namespace matchstick::detail::fused
