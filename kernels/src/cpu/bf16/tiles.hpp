#pragma once

// Rounds the operands of a product to bf16, in the layout that the processor's instructions take.

#include <immintrin.h>

#include <algorithm>
#include <array>

#include "kernels/internal/vector_kernels.hpp"

// A compiler uses AMX only where its intrinsics are called, so the other functions run without it.
#define MATCHSTICK_BF16 [[gnu::target("avx512f,avx512bw,avx512bf16,amx-tile,amx-bf16")]]

namespace matchstick::detail::bf16 {

inline constexpr Index tile_side = 16;
inline constexpr Index tile_depth = 2 * tile_side;
/// This much of `b` is rounded at once, and stays in the L2 cache.
inline constexpr Index rounded_columns = 256;
inline constexpr Index rounded_depth = 256;

/// A square of 32-bit words, each of which holds two adjacent terms in bf16. A *line* is a row of
/// `a` or a column of `b`. The tiles of `a` have a vector for each line, and those of `b` have a
/// vector for each pair of terms.
struct Tile {
  __m512i vectors[tile_side];
};

/// All the tiles of 16 lines.
using TileRun = std::array<Tile, rounded_depth / tile_depth>;

/// Four perfect shuffles transpose a square of 16.
MATCHSTICK_BF16 [[gnu::always_inline]] inline Tile transposed_tile(Tile tile) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    const Tile before = tile;
#pragma GCC unroll 8
    for (Index i = 0; i < 8; ++i) {
      const __m512i first = before.vectors[i];
      const __m512i second = before.vectors[i + 8];
      tile.vectors[2 * i] = _mm512_permutex2var_epi32(first, low, second);
      tile.vectors[2 * i + 1] = _mm512_permutex2var_epi32(first, high, second);
    }
  }
  return tile;
}

/// Loads up to 16 values, and gives zeros after them.
MATCHSTICK_BF16 [[gnu::always_inline]] inline __m512 load_first(const float* values, Index count) {
  return _mm512_maskz_loadu_ps((1U << std::clamp<Index>(count, 0, tile_side)) - 1, values);
}

/// Rounds a tile from a matrix that has a row for each line. It has a vector for each line if
/// `ByLines`, which needs contiguous terms. Otherwise the lines must be contiguous.
template <bool ByLines>
MATCHSTICK_BF16 [[gnu::always_inline]] inline Tile round_tile(Strided<const float> from,
                                                              Index lines, Index depth) {
  alignas(64) static constexpr std::uint16_t interleaving[] = {
      0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
      8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
  Tile tile;
#pragma GCC unroll 16
  for (Index i = 0; i < tile_side; ++i) {
    __m512 first = _mm512_setzero_ps();
    __m512 second = first;
    if (ByLines && i < lines) {
      first = load_first(from.data + i * from.row_stride, depth);
      second = load_first(from.data + i * from.row_stride + tile_side, depth - tile_side);
    } else if (!ByLines) {
      if (2 * i < depth) first = load_first(from.at(0, 2 * i), lines);
      if (2 * i + 1 < depth) second = load_first(from.at(0, 2 * i + 1), lines);
    }
    const auto both = reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(second, first));
    tile.vectors[i] =
        ByLines ? both : _mm512_permutexvar_epi16(_mm512_load_si512(interleaving), both);
  }
  return tile;
}

template <bool ByLines>
MATCHSTICK_BF16 void round_tiles(TileRun* to, Strided<const float> from, Index lines, Index depth,
                                 bool transposes) {
  for (Index line = 0; line < lines; line += tile_side) {
    for (Index k = 0; k < depth; k += tile_depth) {
      const Strided<const float> corner{from.at(line, k), from.row_stride, from.column_stride};
      // A whole tile needs no masks, if the compiler knows that it is one.
      const Tile tile = line + tile_side <= lines && k + tile_depth <= depth
                            ? round_tile<ByLines>(corner, tile_side, tile_depth)
                            : round_tile<ByLines>(corner, lines - line, depth - k);
      to[line / tile_side][k / tile_depth] = transposes ? transposed_tile(tile) : tile;
    }
  }
}

/// Rounds some lines of `a`, or else of `b`. One of the matrix's strides is 1.
inline void round_lines(TileRun* to, Strided<const float> from, Index lines, Index depth,
                        bool is_a) {
  if (from.column_stride == 1) return round_tiles<true>(to, from, lines, depth, !is_a);
  round_tiles<false>(to, from, lines, depth, is_a);
}

/// Describes c = start + a b, for one or two tiles each way. A null start stands for zeros.
struct Square {
  Strided<float> c;
  Strided<float> start;
  const TileRun* a;
  const TileRun* b;
  Index rows;
  Index depth;
  bool is_wide;
};

}  // namespace matchstick::detail::bf16
