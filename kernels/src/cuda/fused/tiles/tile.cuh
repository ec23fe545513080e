#pragma once

// Operations of a warp on tiles. planning/tile.hpp describes their layout.

#include <cuda_fp16.h>

#include "kernels/src/cuda/fused/tiles/ptx.cuh"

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

/// Calls `visit(i)` for each i below `Count`, in a loop that is unrolled.
template <int Count, class Visit>
MATCHSTICK_DEVICE void repeat(const Visit& visit) {
#pragma unroll
  for (int i = 0; i < Count; ++i) visit(i);
}

/// Moves each tile down one place, for a loop over tiles that is not unrolled. A run-time index
/// would move them out of registers.
template <class AnyTile, int Count>
MATCHSTICK_DEVICE void shift_down(AnyTile (&tiles)[Count]) {
  repeat<Count - 1>([&](int i) { tiles[i] = tiles[i + 1]; });
}

/// Moves each tile up one place, which makes room for a new first one.
template <class AnyTile, int Count>
MATCHSTICK_DEVICE void shift_up(AnyTile (&tiles)[Count]) {
  repeat<Count - 1>([&](int i) { tiles[Count - 1 - i] = tiles[Count - 2 - i]; });
}

MATCHSTICK_DEVICE FloatTile filled_with(float value) {
  FloatTile v;
  each_value([&](int h, int i) { v.at[h][i] = value; });
  return v;
}

MATCHSTICK_DEVICE void operator+=(FloatTile& a, const FloatTile& b) {
  each_value([&](int h, int i) { a.at[h][i] += b.at[h][i]; });
}

MATCHSTICK_DEVICE void operator*=(FloatTile& a, const FloatTile& b) {
  each_value([&](int h, int i) { a.at[h][i] *= b.at[h][i]; });
}

/// Has ones in all bits where a ReLU's output is not zero, which has the same bits in both types.
MATCHSTICK_DEVICE Tile relu_mask(Tile outputs) {
  repeat<4>([&](int i) {
    outputs.words[i] = __hneu2_mask(bit_cast<__half2>(outputs.words[i]), bit_cast<__half2>(0));
  });
  return outputs;
}

MATCHSTICK_DEVICE Tile masked(Tile tile, const Tile& mask) {
  repeat<4>([&](int i) { tile.words[i] &= mask.words[i]; });
  return tile;
}

/// Takes a gradient back through a ReLU that gave `outputs`.
MATCHSTICK_DEVICE Tile through_relu(const Tile& gradient, const Tile& outputs) {
  return masked(gradient, relu_mask(outputs));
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

/// The 16-bit type of a product's operands, with the operations that depend on it. Where a kernel
/// makes it from a constant, no branch on it is left.
struct Operands {
  bool fp16;

  /// Calls `work` with a constant copy, so that all of the work has one branch on the type.
  template <class Work>
  MATCHSTICK_DEVICE void hoist(const Work& work) const {
    fp16 ? work(Operands{true}) : work(Operands{false});
  }

  /// Returns a pair of ones.
  MATCHSTICK_DEVICE std::uint32_t ones() const { return fp16 ? 0x3c003c00 : 0x3f803f80; }
  MATCHSTICK_DEVICE Tile tile_of_ones() const { return {{ones(), ones(), ones(), ones()}}; }

  template <bool Relu = false>
  MATCHSTICK_DEVICE Tile round(const FloatTile& v) const {
    Tile t;
    hoist([&](Operands type) {
      repeat<4>([&](int i) {
        const float* pair = v.at[i % 2] + i / 2 * 2;
        t.words[i] = round_pair<Relu>(type.fp16, pair[0], pair[1]);
      });
    });
    return t;
  }

  MATCHSTICK_DEVICE float2 widen(std::uint32_t pair) const {
    return fp16 ? __half22float2(bit_cast<__half2>(pair))
                : float2{__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000)};
  }

  MATCHSTICK_DEVICE FloatTile widen(const Tile& t) const {
    FloatTile v;
    hoist([&](Operands type) {
      repeat<4>([&](int i) {
        const float2 pair = type.widen(t.words[i]);
        v.at[i % 2][i / 2 * 2] = pair.x;
        v.at[i % 2][i / 2 * 2 + 1] = pair.y;
      });
    });
    return v;
  }

  /// Adds a b^T to `sum`. The tile b has been through `as_right_operand`.
  MATCHSTICK_DEVICE void multiply(FloatTile& sum, const Tile& a, const Tile& b) const {
    multiply_half<0>(fp16, sum, a, b.words[0], b.words[1]);
    multiply_half<2>(fp16, sum, a, b.words[2], b.words[3]);
  }
};

/// A float32 tile in memory, as two halves of 8 rows. Each half is a row-major matrix, and takes
/// the room of a 16-bit tile.
struct FloatTileAt {
  Tile* first_half;  ///< It points to the lane's share.
  Index gap;         ///< The distance to the second half, in tiles.

  MATCHSTICK_DEVICE FloatTile load() const {
    const Tile halves[2] = {first_half[0], first_half[gap * lanes]};
    return bit_cast<FloatTile>(halves);
  }
  MATCHSTICK_DEVICE void store(const FloatTile& v) const {
    repeat<2>([&](int h) { first_half[h * gap * lanes] = bit_cast<Tile>(v.at[h]); });
  }
};

/// Returns where an element of a 16-bit tile lies, counted in elements.
MATCHSTICK_DEVICE int element_index(unsigned row, unsigned position) {
  return static_cast<int>(row % 8 * 32 + position % 8 / 2 * 8 + position / 8 * 4 + row / 8 * 2 +
                          position % 2);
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
