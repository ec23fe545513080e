#pragma once

// A warp's product of a row of input tiles and a row of weight tiles.

#include "kernels/src/cuda/fused/tile.cuh"

namespace matchstick::detail::fused {

/// As `SharedTile`, in global memory.
struct GlobalTile {
  const Tile* address;
  MATCHSTICK_DEVICE GlobalTile operator+(int tiles) const { return {address + tiles * lanes}; }
  MATCHSTICK_DEVICE Tile load() const { return load_global(address); }
};

/// Takes the next `Count` tiles of a product, with all their loads in flight together.
template <int Count, class Weights>
MATCHSTICK_DEVICE void add_tiles(Values (&sums)[2], SharedTile& input, Weights& weights) {
  Tile a[Count];
  Tile b[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) b[i] = (weights + i).load(), a[i] = (input + i).load();
  __syncwarp();  // or the compiler waits for each load before it starts the next
#pragma unroll
  for (int i = 0; i < Count; ++i) multiply(sums[i % 2], a[i], b[i]);
  input = input + Count;
  weights = weights + Count;
}

/// One tile of a layer's output. It has two sums, since each product waits for the one before.
template <bool Biased, class Weights>
MATCHSTICK_DEVICE Values product(unsigned depth, SharedTile input, Weights weights) {
  const Values biases = Biased ? from_biases((weights + depth).load()) : Values{};
  Values sums[2] = {};
#pragma unroll 1
  for (; depth >= 8; depth -= 8) add_tiles<8>(sums, input, weights);
  if (depth & 4) add_tiles<4>(sums, input, weights);
  if (depth & 2) add_tiles<2>(sums, input, weights);
  if (depth & 1) add_tiles<1>(sums, input, weights);
  each_value([&](int h, int i) {
    sums[0].at[h][i] += sums[1].at[h][i];
    if constexpr (Biased) sums[0].at[h][i] += biases.at[h][i];
  });
  return sums[0];
}

}  // namespace matchstick::detail::fused
