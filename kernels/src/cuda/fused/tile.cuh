#pragma once

// Operations of a warp on tiles. planning/tile.hpp describes their layout.

#include <cuda_bf16.h>

#include "kernels/src/cuda/fused/ptx.cuh"

namespace matchstick::detail::fused {

MATCHSTICK_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % lanes); }

/// The index goes through a shuffle, from which the compiler learns that all lanes agree on it.
MATCHSTICK_DEVICE int warp_index() { return __shfl_sync(all_lanes, threadIdx.x / lanes, 0); }

template <class To, class From>
MATCHSTICK_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

MATCHSTICK_DEVICE float4& as_float4(float (&row)[4]) { return reinterpret_cast<float4&>(row); }

/// Calls `visit(h, i)` for each of a lane's eight values.
template <class Visit>
MATCHSTICK_DEVICE void each_value(const Visit& visit) {
#pragma unroll
  for (int i = 0; i < 8; ++i) visit(i / 4, i % 4);
}

template <bool Relu = false>
MATCHSTICK_DEVICE Tile rounded(const FloatTile& v) {
  return {{round_pair<Relu>(v.at[0][0], v.at[0][1]), round_pair<Relu>(v.at[1][0], v.at[1][1]),
           round_pair<Relu>(v.at[0][2], v.at[0][3]), round_pair<Relu>(v.at[1][2], v.at[1][3])}};
}

/// Applies a function of bf16 pairs to two tiles.
template <class Function>
MATCHSTICK_DEVICE Tile pairwise(const Tile& a, const Tile& b, const Function& function) {
  Tile result;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    result.words[i] = bit_cast<std::uint32_t>(
        function(bit_cast<__nv_bfloat162>(a.words[i]), bit_cast<__nv_bfloat162>(b.words[i])));
  }
  return result;
}

MATCHSTICK_DEVICE Tile operator*(const Tile& a, const Tile& b) {
  return pairwise(a, b, [](auto x, auto y) { return __hmul2(x, y); });
}

/// Reorders a tile's registers for the right operand of a product, which has the two halves of a
/// row side by side. The same reordering undoes itself.
MATCHSTICK_DEVICE Tile as_right_operand(const Tile& t) {
  return {{t.words[0], t.words[2], t.words[1], t.words[3]}};
}

MATCHSTICK_DEVICE Tile transposed(const Tile& t) {
  return as_right_operand({{transpose_quadrant(t.words[0]), transpose_quadrant(t.words[1]),
                            transpose_quadrant(t.words[2]), transpose_quadrant(t.words[3])}});
}

/// Adds a b^T to `sum`. The tile b has been through `as_right_operand`.
MATCHSTICK_DEVICE void multiply(FloatTile& sum, const Tile& a, const Tile& b) {
  multiply_half<0>(sum, a, b.words[0], b.words[1]);
  multiply_half<2>(sum, a, b.words[2], b.words[3]);
}

/// Repeats biases down the rows. In a tile of biases, each lane's words are its four float32
/// biases.
MATCHSTICK_DEVICE FloatTile from_biases(const Tile& biases) {
  FloatTile v;
  each_value([&](int h, int i) { v.at[h][i] = __uint_as_float(biases.words[i]); });
  return v;
}

MATCHSTICK_DEVICE Tile load_global(const Tile* global) {
  return bit_cast<Tile>(__ldca(reinterpret_cast<const uint4*>(global)));
}

/// Bypasses the L1 cache, which may hold stale data from a kernel that overlaps this one.
MATCHSTICK_DEVICE Tile load_from_l2(const Tile* global) {
  return bit_cast<Tile>(__ldcg(reinterpret_cast<const uint4*>(global)));
}

MATCHSTICK_DEVICE void store_global(Tile* global, const Tile& tile) {
  __stcg(reinterpret_cast<uint4*>(global), bit_cast<uint4>(tile));
}

/// Makes neighbouring lanes exchange half of their values. Before, a lane has 4 features of two
/// rows. After, it has a *row segment*: the 8 features from `segment_feature()` of the row
/// `segment_row()`. A second call undoes the first.
template <class T, int N>
MATCHSTICK_DEVICE void exchange_halves(T (&at)[2][N]) {
  const bool odd = lane_index() % 2 == 1;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const T theirs = __shfl_xor_sync(all_lanes, odd ? at[0][i] : at[1][i], 1);
    at[0][i] = odd ? theirs : at[0][i];
    at[1][i] = odd ? at[1][i] : theirs;
  }
}

MATCHSTICK_DEVICE int segment_row() { return lane_index() / 4 + lane_index() % 2 * 8; }
MATCHSTICK_DEVICE int segment_feature() { return lane_index() / 2 % 2 * 8; }

}  // namespace matchstick::detail::fused
