#pragma once

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "kernels/src/cpu/bf16/tiles.hpp"

namespace matchstick::detail::bf16 {

/// Multiplies tiles with Intel's Advanced Matrix Extensions.
struct Amx {
  static constexpr Index relative_peak = 16;
  static constexpr Index tile_pitch = 64;

  /// Linux lets a process use the registers only once it has asked, and may refuse.
  static bool is_available() {
    constexpr unsigned amx_bf16 = 1U << 22;
    constexpr int request_permission = 0x1023;
    constexpr int tile_data = 18;
    unsigned ignored = 0;
    unsigned features = 0;
    __get_cpuid_count(7, 0, &ignored, &ignored, &ignored, &features);
    return (features & amx_bf16) != 0 &&
           syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  }

  /// g++'s tile intrinsics don't tell the compiler what memory they read.
  static void finish_stores() { std::atomic_signal_fence(std::memory_order_seq_cst); }

  /// Shapes the registers for a strip of up to 32 rows. Registers 0 to 3 hold a square of four
  /// tiles of c, 4 and 5 hold tiles of `a`, and 6 and 7 hold tiles of `b`.
  MATCHSTICK_BF16 static void start_strips(Index rows) {
    const auto upper = static_cast<std::uint8_t>(std::min(rows, tile_side));
    const auto lower = static_cast<std::uint8_t>(rows > tile_side ? rows - tile_side : 1);
    const struct alignas(64) {
      std::uint8_t palette[16];
      std::uint16_t bytes[16];
      std::uint8_t rows[16];
    } shapes{
        {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {upper, upper, lower, lower, upper, lower, 16, 16}};
    // g++ 12's intrinsic claims to read only 8 bytes.
    asm volatile("ldtilecfg %0" : : "m"(shapes));
  }

  MATCHSTICK_BF16 [[gnu::always_inline]] static void multiply(const Square& square) {
    const auto [c, start, a, b, rows, depth, is_wide] = square;
    const bool is_tall = rows > tile_side;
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

  /// Without this, each switch of threads would save the registers' 8 KB.
  MATCHSTICK_BF16 static void finish_product() { _tile_release(); }
};

}  // namespace matchstick::detail::bf16
