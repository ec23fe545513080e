#pragma once

// Hopper's wgmma: four warps multiply 64 rows at once, in the background, with operands straight
// from shared memory. Warp w has rows 16 w to 16 w + 15, in the same registers as any other tile.

#include "kernels/src/cuda/fused/tile.cuh"

namespace matchstick::detail::fused {

/// Nothing below may be called without it.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_warp_groups = true;
#else
inline constexpr bool has_warp_groups = false;
#endif

inline constexpr int group_threads = 4 * lanes;

/// 64 rows of bf16 in shared memory, in bands of 8 positions. A band is its rows one after another,
/// which makes each quadrant of a tile the 128 adjacent bytes that wgmma wants.
struct Panel {
  static constexpr int quadrant_bytes = 128;
  static constexpr int band_bytes = 8 * quadrant_bytes;
  std::uint32_t address;

  MATCHSTICK_DEVICE void store(int row_tile, int tile, const Tile& t) const {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
                 :
                 : MATCHSTICK_TILE("r", t), "r"(row_of_lane(row_tile, tile))
                 : "memory");
  }

  MATCHSTICK_DEVICE Tile load(int row_tile, int tile) const {
    Tile t{};
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : MATCHSTICK_TILE("=r", t)
                 : "r"(row_of_lane(row_tile, tile))
                 : "memory");
    return t;
  }

  /// Describes the k-th 16 positions as an operand, or if it is `Transposed` the k-th 16 rows.
  template <bool Transposed>
  MATCHSTICK_DEVICE std::uint64_t slice(int k) const {
    constexpr std::uint32_t summed = (Transposed ? quadrant_bytes : band_bytes) / 16;
    constexpr std::uint64_t kept = (Transposed ? band_bytes : quadrant_bytes) / 16;
    return kept << 32 | (address / 16 + 2 * k * summed + (summed << 16));
  }

 private:
  MATCHSTICK_DEVICE std::uint32_t row_of_lane(int row_tile, int tile) const {
    return address + (2 * tile + lane_index() / 16) * band_bytes +
           (row_tile * tile_side + lane_index() % 16) * 16;
  }
};

/// A layer's gradient: a warp's four tiles, and beside them the sums of its rows, for the biases.
struct Gradient {
  Values tiles[4];
  Values biases;  ///< only the first half of the positions
};

#define MATCHSTICK_SUMS(v) MATCHSTICK_HALF(v, 0), MATCHSTICK_HALF(v, 2)
#define MATCHSTICK_FOUR_SUMS(v) \
  MATCHSTICK_SUMS(v[0]), MATCHSTICK_SUMS(v[1]), MATCHSTICK_SUMS(v[2]), MATCHSTICK_SUMS(v[3])
#define MATCHSTICK_WGMMA(n) "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 "
#define MATCHSTICK_FIRST_8 "{%0, %1, %2, %3, %4, %5, %6, %7"
#define MATCHSTICK_FIRST_32                                                                    \
  MATCHSTICK_FIRST_8                                                                           \
  ", %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, " \
  "%26, %27, %28, %29, %30, %31"

/// sums = a b^T + (`Adds` ? sums : 0), over slice k of b.
template <bool Transposed, bool Adds = true>
MATCHSTICK_DEVICE void start_product(Values (&sums)[4], const Tile& a, Panel b, int k) {
  asm volatile(
      MATCHSTICK_WGMMA(64) MATCHSTICK_FIRST_32 "}, {%32, %33, %34, %35}, %36, %37, 1, 1, %38;"
      : MATCHSTICK_FOUR_SUMS(sums)
      : MATCHSTICK_TILE("r", a), "l"(b.slice<Transposed>(k)), "n"(int{Adds}), "n"(int{Transposed}));
}

/// The same for one tile of sums.
template <bool Transposed, bool Adds = true>
MATCHSTICK_DEVICE void start_product(Values& sums, const Tile& a, Panel b, int k) {
  asm volatile(MATCHSTICK_WGMMA(16) MATCHSTICK_FIRST_8 "}, {%8, %9, %10, %11}, %12, %13, 1, 1, %14;"
               : MATCHSTICK_SUMS(sums)
               : MATCHSTICK_TILE("r", a), "l"(b.slice<Transposed>(k)), "n"(int{Adds}),
                 "n"(int{Transposed}));
}

/// sums += a^T b over the k-th 16 rows, where a band of ones follows b.
MATCHSTICK_DEVICE void start_gradient(Gradient& sums, Panel a, Panel b, int k) {
  asm volatile(MATCHSTICK_WGMMA(72) MATCHSTICK_FIRST_32
               ", %32, %33, %34, %35}, %36, %37, 1, 1, 1, 1, 1;"
               : MATCHSTICK_FOUR_SUMS(sums.tiles), MATCHSTICK_HALF(sums.biases, 0)
               : "l"(a.slice<true>(k)), "l"(b.slice<true>(k)));
}

/// The same for one tile of b.
MATCHSTICK_DEVICE void start_gradient(Values& sums, Panel a, Panel b, int k) {
  asm volatile(MATCHSTICK_WGMMA(16) MATCHSTICK_FIRST_8 "}, %8, %9, 1, 1, 1, 1, 1;"
               : MATCHSTICK_SUMS(sums)
               : "l"(a.slice<true>(k)), "l"(b.slice<true>(k)));
}

/// Keeps the compiler from moving a use of sums across the start or end of their products.
MATCHSTICK_DEVICE void pin(Values& sums) { asm volatile("" : MATCHSTICK_SUMS(sums) : : "memory"); }
MATCHSTICK_DEVICE void pin(Values (&sums)[4]) {
  asm volatile("" : MATCHSTICK_FOUR_SUMS(sums) : : "memory");
}
MATCHSTICK_DEVICE void pin(Gradient& sums) {
  asm volatile("" : MATCHSTICK_FOUR_SUMS(sums.tiles), MATCHSTICK_HALF(sums.biases, 0) : : "memory");
}

/// Starts the products that `start(k)` names, for k below `Count`, as one batch.
template <int Count, class Start, class... Sums>
MATCHSTICK_DEVICE void start_batch(const Start& start, Sums&... sums) {
  (pin(sums), ...);
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#pragma unroll
  for (int k = 0; k < Count; ++k) start(k);
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits until no more than the last `Running` batches run, and gives the others' sums back.
template <int Running, class... Sums>
MATCHSTICK_DEVICE void finish_batches(Sums&... sums) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Running) : "memory");
  (pin(sums), ...);
}

/// Lets products that start after the next barrier see this thread's stores to shared memory.
MATCHSTICK_DEVICE void show_stores_to_products() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

}  // namespace matchstick::detail::fused
