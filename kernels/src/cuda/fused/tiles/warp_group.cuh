#pragma once

// Wrappers for Hopper's wgmma, with which the four warps of a warpgroup multiply 64 rows
// asynchronously, with operands in shared memory. Warp w has the rows 16 w to 16 w + 15, in the
// same register layout as any other tile.

#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

/// Only sm_90a has wgmma. Nothing else in this file may be called without it.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_wgmma = true;
#else
inline constexpr bool has_wgmma = false;
#endif

inline constexpr int warpgroup_threads = 4 * lanes;

/// A warp's 16 rows of a `SharedMatrix`. Adding a number advances by so many bytes.
struct SharedRows {
  std::uint32_t address;  ///< It is that of the lane's row of a quadrant in the first tile.

  MATCHSTICK_DEVICE SharedRows operator+(int bytes) const { return {address + bytes}; }

  MATCHSTICK_DEVICE void store(int tile, const Tile& t) const {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
                 :
                 : MATCHSTICK_TILE("r", t), "r"(address + 2 * tile * band_bytes)
                 : "memory");
  }

  MATCHSTICK_DEVICE Tile load(int tile) const {
    Tile t{};
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : MATCHSTICK_TILE("=r", t)
                 : "r"(address + 2 * tile * band_bytes)
                 : "memory");
    return t;
  }
};

/// 64 rows of 16-bit numbers in shared memory, cut into *bands* of 8 positions. A band holds its
/// rows one after another, which makes each 8 x 8 quadrant of a tile the 128 adjacent bytes that
/// wgmma needs.
struct SharedMatrix {
  static constexpr int quadrant_bytes = band_bytes / 8;
  std::uint32_t address;

  MATCHSTICK_DEVICE SharedRows rows(int row_tile) const {
    return {pinned_in_register(address + lane_index() / 16 * band_bytes +
                               (row_tile * tile_side + lane_index() % 16) * 16)};
  }

  /// Returns the wgmma descriptor of the k-th 16 positions, or if `Transposed` of the k-th 16 rows.
  template <bool Transposed>
  MATCHSTICK_DEVICE std::uint64_t descriptor(int k) const {
    constexpr std::uint32_t leading_offset = (Transposed ? quadrant_bytes : band_bytes) / 16;
    constexpr std::uint64_t stride_offset = (Transposed ? band_bytes : quadrant_bytes) / 16;
    // In a cluster, the address also has the block's rank in its high bits.
    return stride_offset << 32 |
           (address % (1 << 18) / 16 + 2 * k * leading_offset + (leading_offset << 16));
  }
};

/// A warp's part of a layer's gradient: four tiles for the weights, and their rows' sums for the
/// biases.
struct LayerGradient {
  FloatTile tiles[4];
  FloatTile biases;  ///< Only the first half of the positions is used.
};

#define MATCHSTICK_SUMS(v) MATCHSTICK_HALF(v, 0), MATCHSTICK_HALF(v, 2)
#define MATCHSTICK_FOUR_SUMS(v) \
  MATCHSTICK_SUMS(v[0]), MATCHSTICK_SUMS(v[1]), MATCHSTICK_SUMS(v[2]), MATCHSTICK_SUMS(v[3])
#define MATCHSTICK_WGMMA(n, type) \
  "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type " "
#define MATCHSTICK_FIRST_8 "{%0, %1, %2, %3, %4, %5, %6, %7"
#define MATCHSTICK_FIRST_32                                                                    \
  MATCHSTICK_FIRST_8                                                                           \
  ", %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, " \
  "%26, %27, %28, %29, %30, %31"

/// Starts sums = a b^T + (`Adds` ? sums : 0), over the k-th 16 positions of b.
template <bool Transposed, bool Adds = true>
MATCHSTICK_DEVICE void start_product(Operands operands, FloatTile (&sums)[4], const Tile& a,
                                     SharedMatrix b, int k) {
#define MATCHSTICK_WIDE_PRODUCT(type)                                                       \
  asm volatile(MATCHSTICK_WGMMA(64, type) MATCHSTICK_FIRST_32                               \
               "}, {%32, %33, %34, %35}, %36, %37, 1, 1, %38;"                              \
               : MATCHSTICK_FOUR_SUMS(sums)                                                 \
               : MATCHSTICK_TILE("r", a), "l"(b.descriptor<Transposed>(k)), "n"(int{Adds}), \
                 "n"(int{Transposed}))
  MATCHSTICK_IN_TYPE(operands.fp16, MATCHSTICK_WIDE_PRODUCT)
}

/// This overload computes one tile of sums.
template <bool Transposed, bool Adds = true>
MATCHSTICK_DEVICE void start_product(Operands operands, FloatTile& sums, const Tile& a,
                                     SharedMatrix b, int k){
#define MATCHSTICK_NARROW_PRODUCT(type)                                                     \
  asm volatile(MATCHSTICK_WGMMA(16, type) MATCHSTICK_FIRST_8                                \
               "}, {%8, %9, %10, %11}, %12, %13, 1, 1, %14;"                                \
               : MATCHSTICK_SUMS(sums)                                                      \
               : MATCHSTICK_TILE("r", a), "l"(b.descriptor<Transposed>(k)), "n"(int{Adds}), \
                 "n"(int{Transposed}))
    MATCHSTICK_IN_TYPE(operands.fp16, MATCHSTICK_NARROW_PRODUCT)}

/// Starts sums += a b^T in tf32, over the k-th two bands of b. A band has four float32 numbers in
/// each row. They are one feature of each lane, and the two bands have the `k % 2`-th half of its
/// features.
MATCHSTICK_DEVICE
    void start_tf32_product(FloatTile (&sums)[4], const FloatTile& a, SharedMatrix b, int k) {
#define MATCHSTICK_TF32_OPERANDS                                                                  \
  "r"(__float_as_uint(a.at[0][k % 2 * 2])), "r"(__float_as_uint(a.at[1][k % 2 * 2])),             \
      "r"(__float_as_uint(a.at[0][k % 2 * 2 + 1])), "r"(__float_as_uint(a.at[1][k % 2 * 2 + 1])), \
      "l"(b.descriptor<false>(k))
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 " MATCHSTICK_FIRST_32
               "}, {%32, %33, %34, %35}, %36, 1, 1, 1;"
               : MATCHSTICK_FOUR_SUMS(sums)
               : MATCHSTICK_TF32_OPERANDS);
}

MATCHSTICK_DEVICE void start_tf32_product(FloatTile& sums, const FloatTile& a, SharedMatrix b,
                                          int k) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n16k8.f32.tf32.tf32 " MATCHSTICK_FIRST_8
               "}, {%8, %9, %10, %11}, %12, 1, 1, 1;"
               : MATCHSTICK_SUMS(sums)
               : MATCHSTICK_TF32_OPERANDS);
}

/// Starts sums += a^T b, over the k-th 16 rows and the first `Width` tiles of b, which is 2 or 4. A
/// band of ones must come before b in memory.
template <int Width>
MATCHSTICK_DEVICE void start_gradient(Operands operands, LayerGradient& sums, SharedMatrix a,
                                      SharedMatrix b, int k) {
#define MATCHSTICK_DESCRIPTORS \
  "l"(a.descriptor<true>(k)), "l"(SharedMatrix{b.address - band_bytes}.descriptor<true>(k))
#define MATCHSTICK_WIDE_GRADIENT(type)                                             \
  asm volatile(MATCHSTICK_WGMMA(72, type) MATCHSTICK_FIRST_32                      \
               ", %32, %33, %34, %35}, %36, %37, 1, 1, 1, 1, 1;"                   \
               : MATCHSTICK_HALF(sums.biases, 0), MATCHSTICK_FOUR_SUMS(sums.tiles) \
               : MATCHSTICK_DESCRIPTORS)
#define MATCHSTICK_HALF_GRADIENT(type)                                            \
  asm volatile(MATCHSTICK_WGMMA(40, type) MATCHSTICK_FIRST_8                      \
               ", %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19}, "    \
               "%20, %21, 1, 1, 1, 1, 1;"                                         \
               : MATCHSTICK_HALF(sums.biases, 0), MATCHSTICK_SUMS(sums.tiles[0]), \
                 MATCHSTICK_SUMS(sums.tiles[1])                                   \
               : MATCHSTICK_DESCRIPTORS)
  if constexpr (Width == 4) {
    MATCHSTICK_IN_TYPE(operands.fp16, MATCHSTICK_WIDE_GRADIENT)
  } else {
    MATCHSTICK_IN_TYPE(operands.fp16, MATCHSTICK_HALF_GRADIENT)
  }
}

/// This overload takes one tile of b, and no band of ones.
MATCHSTICK_DEVICE void start_gradient(Operands operands, FloatTile& sums, SharedMatrix a,
                                      SharedMatrix b, int k){
#define MATCHSTICK_NARROW_GRADIENT(type)                                                 \
  asm volatile(MATCHSTICK_WGMMA(16, type) MATCHSTICK_FIRST_8 "}, %8, %9, 1, 1, 1, 1, 1;" \
               : MATCHSTICK_SUMS(sums)                                                   \
               : "l"(a.descriptor<true>(k)), "l"(b.descriptor<true>(k)))
    MATCHSTICK_IN_TYPE(operands.fp16, MATCHSTICK_NARROW_GRADIENT)}

/// Keeps the compiler from moving a use of the sums across the start or the end of their products.
MATCHSTICK_DEVICE void pin_accumulators(FloatTile& sums) {
  asm volatile("" : MATCHSTICK_SUMS(sums) : : "memory");
}
MATCHSTICK_DEVICE void pin_accumulators(FloatTile (&sums)[4]) {
  asm volatile("" : MATCHSTICK_FOUR_SUMS(sums) : : "memory");
}
MATCHSTICK_DEVICE void pin_accumulators(LayerGradient& sums) {
  asm volatile("" : MATCHSTICK_FOUR_SUMS(sums.tiles), MATCHSTICK_HALF(sums.biases, 0) : : "memory");
}

/// Calls `start(k)` for each k below `Count`, and commits the products as one wgmma group.
template <int Count, class Start, class... Sums>
MATCHSTICK_DEVICE void start_wgmma_group(const Start& start, Sums&... sums) {
  (pin_accumulators(sums), ...);
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#pragma unroll
  for (int k = 0; k < Count; ++k) start(k);
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits until at most the last `Pending` groups still run. The given sums may be read after it.
template <int Pending, class... Sums>
MATCHSTICK_DEVICE void wait_wgmma_groups(Sums&... sums) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
  (pin_accumulators(sums), ...);
}

// These two move registers between the warpgroups of a block.

template <int Count>
MATCHSTICK_DEVICE void lower_register_limit() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(Count));
}

template <int Count>
MATCHSTICK_DEVICE void raise_register_limit() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(Count));
}

/// Lets the products that this thread starts from now on read the stores to shared memory that are
/// ordered before this point.
MATCHSTICK_DEVICE void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

}  // namespace matchstick::detail::fused
