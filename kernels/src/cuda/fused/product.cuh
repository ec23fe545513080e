#pragma once

// A warp's product of a row of input tiles and a row of weight tiles.

#include "kernels/src/cuda/fused/tile.cuh"

namespace matchstick::detail::fused {

/// As `SharedTile`, in global memory.
struct GlobalTile {
  const Tile* address;
  MATCHSTICK_DEVICE GlobalTile operator+(int tiles) const { return {address + tiles * lanes}; }
  MATCHSTICK_DEVICE Tile load() const { return load_fresh(address); }
};

/// The same column of several tiles of rows, which lie `pitch` tiles apart.
struct Inputs {
  SharedTile first;
  int pitch;
};

/// Takes the next `Count` tiles of a product, with all their weights in flight together. A lone
/// tile of rows has two sums, since each product waits for the one before.
template <int Count, int Rows, int Sums, class Weights>
MATCHSTICK_DEVICE void add_tiles(Values (&sums)[Sums], Inputs& inputs, Weights& weights) {
  Tile a[Count];
  Tile b[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    b[i] = (weights + i).load();
    if constexpr (Rows == 1) a[i] = (inputs.first + i).load();
  }
  __syncwarp();  // or the compiler waits for each load before it starts the next
#pragma unroll
  for (int i = 0; i < Count * Rows; ++i) {
    const Tile input =
        Rows == 1 ? a[i / Rows] : (inputs.first + (i % Rows * inputs.pitch + i / Rows)).load();
    multiply(sums[i % Sums], input, b[i / Rows]);
  }
  inputs.first = inputs.first + Count;
  weights = weights + Count;
}

/// One tile of a layer's output, for each tile of rows.
template <bool Biased, int Rows, class Weights>
MATCHSTICK_DEVICE void product(Values (&out)[Rows], unsigned depth, Inputs inputs,
                               Weights weights) {
  const Values biases = Biased ? from_biases((weights + depth).load()) : Values{};
  Values sums[Rows == 1 ? 2 : Rows] = {};
#pragma unroll 1
  for (; depth >= 8; depth -= 8) add_tiles<8, Rows>(sums, inputs, weights);
  if (depth & 4) add_tiles<4, Rows>(sums, inputs, weights);
  if (depth & 2) add_tiles<2, Rows>(sums, inputs, weights);
  if (depth & 1) add_tiles<1, Rows>(sums, inputs, weights);
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
    each_value([&](int h, int i) {
      out[r].at[h][i] = Rows == 1 ? sums[0].at[h][i] + sums[1].at[h][i] : sums[r].at[h][i];
      if constexpr (Biased) out[r].at[h][i] += biases.at[h][i];
    });
  }
}

}  // namespace matchstick::detail::fused
