#pragma once

// A warp's product of a row of input tiles and a row of weight tiles, for the row pass.

#include "kernels/src/cuda/fused/tile.cuh"

namespace matchstick::detail::fused {

/// Points to a lane's share of a tile in global memory, with the interface of `SharedTile`.
struct GlobalTile {
  const Tile* address;
  MATCHSTICK_DEVICE GlobalTile operator+(int tiles) const { return {address + tiles * lanes}; }
  MATCHSTICK_DEVICE Tile load() const { return load_from_l2(address); }
};

/// Points to the inputs of several tiles of rows, which lie `pitch` tiles apart.
struct Inputs {
  SharedTile first;
  int pitch;
};

/// Accumulates the next `Count` tiles of a product, with the loads of all their weights in flight
/// together. A single tile of rows alternates between two sums, because each MMA instruction waits
/// for the previous one on the same sum.
template <int Count, int Rows, int Sums, class Weights>
MATCHSTICK_DEVICE void add_tiles(FloatTile (&sums)[Sums], Inputs& inputs, Weights& weights) {
  Tile a[Count];
  Tile b[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    b[i] = (weights + i).load();
    if constexpr (Rows == 1) a[i] = (inputs.first + i).load();
  }
  __syncwarp();  // Without this, the compiler waits for each load before it starts the next.
#pragma unroll
  for (int i = 0; i < Count * Rows; ++i) {
    const Tile input =
        Rows == 1 ? a[i / Rows] : (inputs.first + (i % Rows * inputs.pitch + i / Rows)).load();
    multiply(sums[i % Sums], input, b[i / Rows]);
  }
  inputs.first = inputs.first + Count;
  weights = weights + Count;
}

/// Computes one tile of a layer's output for each tile of rows.
template <bool Biased, int Rows, class Weights>
MATCHSTICK_DEVICE void product(FloatTile (&out)[Rows], unsigned input_tiles, Inputs inputs,
                               Weights weights) {
  const FloatTile biases = Biased ? from_biases((weights + input_tiles).load()) : FloatTile{};
  FloatTile sums[Rows == 1 ? 2 : Rows] = {};
#pragma unroll 1
  for (; input_tiles >= 8; input_tiles -= 8) add_tiles<8, Rows>(sums, inputs, weights);
  if (input_tiles & 4) add_tiles<4, Rows>(sums, inputs, weights);
  if (input_tiles & 2) add_tiles<2, Rows>(sums, inputs, weights);
  if (input_tiles & 1) add_tiles<1, Rows>(sums, inputs, weights);
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
    each_value([&](int h, int i) {
      out[r].at[h][i] = Rows == 1 ? sums[0].at[h][i] + sums[1].at[h][i] : sums[r].at[h][i];
      if constexpr (Biased) out[r].at[h][i] += biases.at[h][i];
    });
  }
}

}  // namespace matchstick::detail::fused
