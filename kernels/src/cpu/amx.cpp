// Products in bf16 on Intel's Advanced Matrix Extensions. Highway doesn't have them, so this file
// uses the intrinsics. Each product rounds its operands anew, and all that it keeps is float32.

#include "kernels/internal/vector_kernels.hpp"

#if defined(__x86_64__) && defined(__linux__)

#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#define MATCHSTICK_AMX [[gnu::target("avx512f,avx512bw,avx512bf16,amx-tile,amx-bf16")]]

namespace matchstick::detail {
namespace {

constexpr Index tile_side = 16;
constexpr Index tile_depth = 2 * tile_side;
constexpr Index tile_pitch = 64;
/// This much of `b` is rounded at once, and stays in the L2 cache.
constexpr Index rounded_columns = 256;
constexpr Index rounded_depth = 256;

/// A square of 32-bit words, each of which holds two adjacent terms in bf16. A *line* is a row of
/// `a` or a column of `b`. The tiles of `a` have a vector for each line, and those of `b` have a
/// vector for each pair of terms.
struct Tile {
  __m512i vectors[tile_side];
};

/// All the tiles of 16 lines.
using TileRun = std::array<Tile, rounded_depth / tile_depth>;

/// Four perfect shuffles transpose a square of 16.
MATCHSTICK_AMX [[gnu::always_inline]] inline Tile transposed_tile(Tile tile) {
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
MATCHSTICK_AMX [[gnu::always_inline]] inline __m512 load_first(const float* values, Index count) {
  return _mm512_maskz_loadu_ps((1U << std::clamp<Index>(count, 0, tile_side)) - 1, values);
}

/// Rounds a tile from a matrix that has a row for each line. It has a vector for each line if
/// `ByLines`, which needs contiguous terms. Otherwise the lines must be contiguous.
template <bool ByLines>
MATCHSTICK_AMX [[gnu::always_inline]] inline Tile round_tile(Strided<const float> from, Index lines,
                                                             Index depth) {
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
MATCHSTICK_AMX void round_tiles(TileRun* to, Strided<const float> from, Index lines, Index depth,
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
void round_lines(TileRun* to, Strided<const float> from, Index lines, Index depth, bool is_a) {
  if (from.column_stride == 1) return round_tiles<true>(to, from, lines, depth, !is_a);
  round_tiles<false>(to, from, lines, depth, is_a);
}

/// g++'s tile intrinsics don't tell the compiler what memory they read.
void finish_stores() { std::atomic_signal_fence(std::memory_order_seq_cst); }

/// Shapes the registers for a strip of up to 32 rows. Registers 0 to 3 hold a square of four tiles
/// of c, 4 and 5 hold tiles of `a`, and 6 and 7 hold tiles of `b`.
MATCHSTICK_AMX void shape_tiles(Index rows) {
  const auto upper = static_cast<std::uint8_t>(std::min(rows, tile_side));
  const auto lower = static_cast<std::uint8_t>(rows > tile_side ? rows - tile_side : 1);
  const struct alignas(64) {
    std::uint8_t palette[16];
    std::uint16_t bytes[16];
    std::uint8_t rows[16];
  } shapes{
      {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {upper, upper, lower, lower, upper, lower, 16, 16}};
  asm volatile("ldtilecfg %0" : : "m"(shapes));  // g++ 12's intrinsic claims to read only 8 bytes.
}

/// Computes c = start + a b for one or two tiles each way. A null start stands for zeros.
MATCHSTICK_AMX [[gnu::always_inline]] inline void multiply_tiles(Strided<float> c,
                                                                 Strided<float> start,
                                                                 const TileRun* a, const TileRun* b,
                                                                 Index depth, bool is_tall,
                                                                 bool is_wide) {
  finish_stores();
  if (start.data == nullptr) {
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
  } else {
    const Index pitch = start.row_stride * Index{sizeof(float)};
    _tile_loadd(0, start.data, pitch);
    if (is_wide) _tile_loadd(1, start.at(0, tile_side), pitch);
    if (is_tall) _tile_loadd(2, start.at(tile_side, 0), pitch);
    if (is_tall && is_wide) _tile_loadd(3, start.at(tile_side, tile_side), pitch);
  }
  for (Index k = 0; k < divide_up(depth, tile_depth); ++k) {
    _tile_loadd(4, &a[0][k], tile_pitch);
    _tile_stream_loadd(6, &b[0][k], tile_pitch);
    _tile_dpbf16ps(0, 4, 6);
    if (is_wide) {
      _tile_stream_loadd(7, &b[1][k], tile_pitch);
      _tile_dpbf16ps(1, 4, 7);
    }
    if (!is_tall) continue;
    _tile_loadd(5, &a[1][k], tile_pitch);
    _tile_dpbf16ps(2, 5, 6);
    if (is_wide) _tile_dpbf16ps(3, 5, 7);
  }
  const Index pitch = c.row_stride * Index{sizeof(float)};
  _tile_stored(0, c.data, pitch);
  if (is_wide) _tile_stored(1, c.at(0, tile_side), pitch);
  if (is_tall) _tile_stored(2, c.at(tile_side, 0), pitch);
  if (is_tall && is_wide) _tile_stored(3, c.at(tile_side, tile_side), pitch);
  finish_stores();
}

/// Adds the terms of one region of `b` to c.
MATCHSTICK_AMX void multiply_region(const BlockProduct<float>& product, const Region& region) {
  const auto [k, column, depth, columns] = region;
  constexpr Index square = 2 * tile_side;
  TileRun a[2];
  TileRun b[rounded_columns / tile_side];
  round_lines(b, product.b.from(k, column).transposed(), columns, depth, /*is_a=*/false);
  alignas(64) float bias[rounded_columns];
  const Strided<float> biases{product.bias != nullptr ? bias : nullptr, 0};
  for (Index i = 0; i < columns && product.bias != nullptr; i += tile_side) {
    _mm512_store_ps(bias + i, load_first(product.bias + column + i, columns - i));
  }

  for (Index row = 0; row < product.rows; row += square) {
    const Index rows = std::min(square, product.rows - row);
    if (row == 0 || rows < square) shape_tiles(rows);
    round_lines(a, product.a.from(row, k), rows, depth, /*is_a=*/true);
    const Strided<float> c = product.c.from(row, column);
    const Strided<float> start = k > 0 || product.adds_to_c ? c : biases;
    for (Index i = 0; i < columns; i += square) {
      multiply_tiles(c.from(0, i), start.from(0, i), a, b + i / tile_side, depth, rows > tile_side,
                     columns - i > tile_side);
    }
    if (k + depth == product.depth) product.finish({row, column, rows, columns});
  }
}

MATCHSTICK_AMX void multiply_in_bf16(const BlockProduct<float>& product) {
  for (Index column = 0; column < product.columns; column += rounded_columns) {
    for (Index k = 0; k < product.depth; k += rounded_depth) {
      multiply_region(product, {k, column, std::min(rounded_depth, product.depth - k),
                                std::min(rounded_columns, product.columns - column)});
    }
  }
  _tile_release();  // Otherwise each switch of threads would save the registers' 8 KB.
}

/// Linux lets a process use the registers only once it has asked, and may refuse.
bool may_use_amx() {
  constexpr unsigned amx_bf16 = 1U << 22;
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  unsigned ignored = 0;
  unsigned features = 0;
  __get_cpuid_count(7, 0, &ignored, &ignored, &ignored, &features);
  return (features & amx_bf16) != 0 && __builtin_cpu_supports("avx512bf16") &&
         syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

}  // namespace

const VectorKernels* bf16_kernels() {
  if (vector_kernels().name != "avx512") return nullptr;
  static const bool is_allowed = may_use_amx();
  static const VectorKernels kernels = [] {
    VectorKernels changed = vector_kernels();
    changed.panel_width = rounded_columns;
    changed.multiply = multiply_in_bf16;
    return changed;
  }();
  return is_allowed ? &kernels : nullptr;
}

}  // namespace matchstick::detail

#else

const matchstick::detail::VectorKernels* matchstick::detail::bf16_kernels() { return nullptr; }

#endif
