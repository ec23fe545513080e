#pragma once

// A warp's product of a row of input tiles and a row of weight tiles, for the row pass.

#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

/// Points to a lane's share of a tile of weights, which is in shared memory if it is `staged`.
struct WeightTile {
  SharedTile shared;
  const Tile* global;
  bool staged;

  MATCHSTICK_DEVICE WeightTile operator+(int tiles) const {
    return {shared + tiles, global + tiles * lanes, staged};
  }
};

/// Accumulates `count` tiles of a product, where `count` is from `Least` to `Most`. The loads of
/// all their weights are in flight during `wait_for_inputs`. A single tile of rows alternates
/// between two sums, because each MMA instruction waits for the previous one on the same sum.
template <int Least, int Most, int Rows, int Sums, class Wait>
MATCHSTICK_DEVICE void add_tiles(FloatTile (&sums)[Sums], Operands operands, int count,
                                 SharedTile inputs, WeightTile weights,
                                 const Wait& wait_for_inputs) {
  const auto each_tile = [&](const auto& visit) {
    repeat<Most>([&](int k) {
      if (k < Least || k < count) visit(k);
    });
  };
  // Without the zeros, a tile that may not be loaded would keep its registers through the kernel.
  Tile a[Most] = {};
  Tile b[Most] = {};
  if (weights.staged) {
    each_tile([&](int k) { b[k] = (weights.shared + k).load(); });
  } else {
    each_tile([&](int k) { b[k] = load_from_l2(weights.global + k * lanes); });
  }
  wait_for_inputs();
  if constexpr (Rows == 1) each_tile([&](int k) { a[k] = (inputs + k).load(); });
  __syncwarp();  // Without this, the compiler waits for each load before it starts the next.
  operands.hoist([&](Operands type) {
    each_tile([&](int k) {
      if constexpr (Rows == 1) {
        type.multiply(sums[k % Sums], a[k], b[k]);
      } else {
        Tile rows[Rows];
        repeat<Rows>([&](int r) { rows[r] = (inputs + (k * Rows + r)).load(); });
        repeat<Rows>([&](int r) { type.multiply(sums[r], rows[r], b[k]); });
      }
    });
  });
}

/// Computes one tile of a layer's output for each tile of rows. It calls `wait_for_inputs` at least
/// once, before it reads any.
template <int Rows, class Wait>
MATCHSTICK_DEVICE void product(FloatTile (&out)[Rows], Operands operands, int depth, bool biased,
                               SharedTile inputs, WeightTile weights, const Wait& wait_for_inputs) {
  Tile biases{};
  if (const WeightTile at = weights + depth; biased)
    biases = at.staged ? at.shared.load() : load_from_l2(at.global);
  FloatTile sums[Rows == 1 ? 2 : Rows] = {};
#pragma unroll 1
  for (; depth >= 8; depth -= 8, inputs = inputs + 8 * Rows, weights = weights + 8)
    add_tiles<8, 8, Rows>(sums, operands, 8, inputs, weights, wait_for_inputs);
  if (depth == 0) {
    wait_for_inputs();
  } else if (Rows == 1 && depth <= 4) {
    add_tiles<1, 4, Rows>(sums, operands, depth, inputs, weights, wait_for_inputs);
  } else {
    add_tiles<Rows == 1 ? 5 : 1, 7, Rows>(sums, operands, depth, inputs, weights, wait_for_inputs);
  }
  repeat<Rows>([&](int r) {
    out[r] = sums[r];
    if constexpr (Rows == 1) out[r] += sums[1];
    out[r] += from_biases(biases);
  });
}

/// Does the same for one tile of rows, and at most `Most` tiles of weights in shared memory. It has
/// no branches, which would take longer than the arithmetic.
template <int Most, class Wait>
MATCHSTICK_DEVICE FloatTile short_product(Operands operands, int depth, bool biased,
                                          SharedTile inputs, SharedTile weights,
                                          const Wait& wait_for_inputs) {
  const auto load = [&](Tile(&tiles)[Most], SharedTile from) {
    repeat<Most>([&](int k) { tiles[k] = k == 0 ? from.load() : (from + k).load_if(k < depth); });
  };
  Tile a[Most];
  Tile b[Most];
  FloatTile sums[2] = {from_biases((weights + depth).load_if(biased))};
  load(b, weights);
  wait_for_inputs();
  load(a, inputs);
  operands.hoist(
      [&](Operands type) { repeat<Most>([&](int k) { type.multiply(sums[k % 2], a[k], b[k]); }); });
  sums[0] += sums[1];
  return sums[0];
}

}  // namespace matchstick::detail::fused
