#pragma once

#include <cstring>

#include "kernels/src/cpu/bf16/tiles.hpp"

namespace matchstick::detail::bf16 {

/// Multiplies tiles with AVX-512 BF16, whose one instruction adds a pair of terms to each lane.
struct DotProducts {
  static constexpr Index relative_peak = 2;
  static constexpr Index rows_at_once = 8;

  /// Only AMD's cores reach `relative_peak`. On Intel's, the instruction is slower than float32.
  static bool is_available() { return __builtin_cpu_is("amd"); }

  static void start_strips(Index /*rows*/) {}

  MATCHSTICK_BF16 static void multiply(const Square& square) {
    for (Index row = 0; row < square.rows; row += rows_at_once) {
      square.is_wide ? multiply_rows<2>(square, row) : multiply_rows<1>(square, row);
    }
  }

  template <int Vectors>
  MATCHSTICK_BF16 static void multiply_rows(const Square& square, Index first) {
    const auto [c, start, a, b, rows, depth, is_wide] = square;
    __m512 sums[rows_at_once][Vectors];
#pragma GCC unroll 8
    for (Index r = 0; r < rows_at_once; ++r) {
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = start.data != nullptr && first + r < rows
                         ? _mm512_loadu_ps(start.at(first + r, v * tile_side))
                         : _mm512_setzero_ps();
      }
    }
    for (Index k = 0; k < depth; k += tile_depth) {
      const Index tile = k / tile_depth;
      const __m512i* const lines = a[first / tile_side][tile].vectors + first % tile_side;
      const Index pairs = divide_up(std::min(tile_depth, depth - k), 2);
      for (Index pair = 0; pair < pairs; ++pair) {
#pragma GCC unroll 8
        for (Index r = 0; r < rows_at_once; ++r) {
          std::int32_t factors = 0;
          std::memcpy(&factors, reinterpret_cast<const char*>(lines + r) + 4 * pair, 4);
          for (int v = 0; v < Vectors; ++v) {
            sums[r][v] =
                _mm512_dpbf16_ps(sums[r][v], reinterpret_cast<__m512bh>(_mm512_set1_epi32(factors)),
                                 reinterpret_cast<__m512bh>(b[v][tile].vectors[pair]));
          }
        }
      }
    }
#pragma GCC unroll 8
    for (Index r = 0; r < rows_at_once; ++r) {
      for (int v = 0; v < Vectors && first + r < rows; ++v) {
        _mm512_storeu_ps(c.at(first + r, v * tile_side), sums[r][v]);
      }
    }
  }

  static void finish_product() {}
};

}  // namespace matchstick::detail::bf16
