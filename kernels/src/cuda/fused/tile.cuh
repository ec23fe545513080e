#pragma once

// What a warp can do with a tile. kernels/src/fused/tile.hpp gives the layout.

#include <cuda_bf16.h>

#include "kernels/src/cuda/fused/ptx.cuh"

namespace matchstick::detail::fused {

MATCHSTICK_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % lanes); }

/// By way of a shuffle, from which the compiler learns that all lanes agree on it.
MATCHSTICK_DEVICE int warp_index() { return __shfl_sync(all_lanes, threadIdx.x / lanes, 0); }

template <class To, class From>
MATCHSTICK_DEVICE To same_bits(const From& from) {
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
MATCHSTICK_DEVICE Tile rounded(const Values& v) {
  return {{round_pair<Relu>(v.at[0][0], v.at[0][1]), round_pair<Relu>(v.at[1][0], v.at[1][1]),
           round_pair<Relu>(v.at[0][2], v.at[0][3]), round_pair<Relu>(v.at[1][2], v.at[1][3])}};
}

/// Applies a function of bf16 pairs to two tiles.
template <class Function>
MATCHSTICK_DEVICE Tile pairwise(const Tile& a, const Tile& b, const Function& function) {
  Tile result;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    result.words[i] = same_bits<std::uint32_t>(
        function(same_bits<__nv_bfloat162>(a.words[i]), same_bits<__nv_bfloat162>(b.words[i])));
  }
  return result;
}

MATCHSTICK_DEVICE Tile operator*(const Tile& a, const Tile& b) {
  return pairwise(a, b, [](auto x, auto y) { return __hmul2(x, y); });
}

/// To or from the order of a product's right operand, which has the halves of a row side by side.
MATCHSTICK_DEVICE Tile swapped(const Tile& t) {
  return {{t.words[0], t.words[2], t.words[1], t.words[3]}};
}

MATCHSTICK_DEVICE Tile transposed(const Tile& t) {
  return swapped({{transpose_quadrant(t.words[0]), transpose_quadrant(t.words[1]),
                   transpose_quadrant(t.words[2]), transpose_quadrant(t.words[3])}});
}

/// sum += a b^T, where b is `swapped`.
MATCHSTICK_DEVICE void multiply(Values& sum, const Tile& a, const Tile& b) {
  multiply_half<0>(sum, a, b.words[0], b.words[1]);
  multiply_half<2>(sum, a, b.words[2], b.words[3]);
}

/// A tile of biases holds each lane's four as floats.
MATCHSTICK_DEVICE Values from_biases(const Tile& biases) {
  Values v;
  each_value([&](int h, int i) { v.at[h][i] = __uint_as_float(biases.words[i]); });
  return v;
}

/// Reads past the L1 cache, which may hold what an overlapping earlier kernel read there.
MATCHSTICK_DEVICE Tile load_fresh(const Tile* global) {
  return same_bits<Tile>(__ldcg(reinterpret_cast<const uint4*>(global)));
}

/// Neighbouring lanes trade halves, to or from *strips*: in place of 4 features of two rows, a lane
/// has the 8 features from `strip_feature()` of the one row `strip_row()`.
template <class T, int N>
MATCHSTICK_DEVICE void trade_halves(T (&at)[2][N]) {
  const bool odd = lane_index() % 2 == 1;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const T theirs = __shfl_xor_sync(all_lanes, odd ? at[0][i] : at[1][i], 1);
    at[0][i] = odd ? theirs : at[0][i];
    at[1][i] = odd ? at[1][i] : theirs;
  }
}

MATCHSTICK_DEVICE int strip_row() { return lane_index() / 4 + lane_index() % 2 * 8; }
MATCHSTICK_DEVICE int strip_feature() { return lane_index() / 2 % 2 * 8; }

}  // namespace matchstick::detail::fused
