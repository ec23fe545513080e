#pragma once

// The instructions that CUDA C++ has no words for. On an architecture that lacks one, its wrapper
// is empty, and the host never launches a kernel that needs it.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/src/fused/tile.hpp"

#define MATCHSTICK_DEVICE __device__ __forceinline__

/// A tile's registers, as the operands of an instruction.
#define MATCHSTICK_TILE(use, t) \
  use((t).words[0]), use((t).words[1]), use((t).words[2]), use((t).words[3])
/// Half of a float32 tile's positions, as the sums of a tensor-core instruction.
#define MATCHSTICK_HALF(v, i) \
  "+f"((v).at[0][i]), "+f"((v).at[0][i + 1]), "+f"((v).at[1][i]), "+f"((v).at[1][i + 1])

namespace matchstick::detail::fused {

inline constexpr bool has_bf16 = compiled_architecture >= 80;
inline constexpr bool has_clusters = compiled_architecture >= 90;
inline constexpr unsigned all_lanes = ~0U;

MATCHSTICK_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Two floats as bf16, or with `Relu` their positive parts.
template <bool Relu>
MATCHSTICK_DEVICE std::uint32_t round_pair(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (has_bf16 && Relu) {
    asm("cvt.rn.relu.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else if constexpr (has_bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

MATCHSTICK_DEVICE std::uint32_t transpose_quadrant(std::uint32_t word) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
  return word;
}

/// sum += a b^T, for 8 rows of b, which become positions 4 `I` to 4 `I` + 7 of the sum.
template <int I>
MATCHSTICK_DEVICE void multiply_half(Values& sum, const Tile& a, std::uint32_t b_low,
                                     std::uint32_t b_high) {
  if constexpr (has_bf16) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : MATCHSTICK_HALF(sum, I)
        : MATCHSTICK_TILE("r", a), "r"(b_low), "r"(b_high));
  }
}

/// Waits for the `threads` that use this barrier. Number 0 is that of __syncthreads().
MATCHSTICK_DEVICE void sync_some(int barrier, int threads) {
  asm volatile("barrier.sync %0, %1;" : : "r"(barrier), "r"(threads) : "memory");
}

MATCHSTICK_DEVICE void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global));
}

MATCHSTICK_DEVICE void sync_cluster() {
  if constexpr (has_clusters) {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  }
}

/// Makes the compiler keep a value in a register. It would rather compute it again, which is slow
/// for a warp that has nothing else to do meanwhile.
MATCHSTICK_DEVICE std::uint32_t kept(std::uint32_t value) {
  return __shfl_sync(all_lanes, value, static_cast<int>(threadIdx.x % lanes));
}

/// Makes the compiler compute values here, where a warp would wait anyway, and not at their use.
template <class... Values>
MATCHSTICK_DEVICE void settle(Values&... values) {
  const auto one = []<class T>(T& value) {
    if constexpr (sizeof(T) == 8) {
      asm volatile("" : "+l"(value));
    } else {
      asm volatile("" : "+r"(value));
    }
  };
  (one(values), ...);
}

/// A lane's share of a tile in shared memory. Adding to it moves on by whole tiles.
struct SharedTile {
  std::uint32_t address;

  MATCHSTICK_DEVICE SharedTile operator+(int tiles) const { return {address + tiles * tile_bytes}; }

  MATCHSTICK_DEVICE Tile load() const {
    Tile t;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : MATCHSTICK_TILE("=r", t)
                 : "r"(address)
                 : "memory");
    return t;
  }

  MATCHSTICK_DEVICE void store(const Tile& t) const {
    asm volatile("st.shared.v4.b32 [%4], {%0, %1, %2, %3};"
                 :
                 : MATCHSTICK_TILE("r", t), "r"(address)
                 : "memory");
  }
};

/// A barrier in shared memory that opens, once, when a set number of tiles has arrived.
struct Delivery {
  std::uint32_t address;  ///< of 8 bytes

  MATCHSTICK_DEVICE Delivery operator+(int count) const { return {address + 8 * count}; }

  MATCHSTICK_DEVICE void create() const {
    if constexpr (has_clusters) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                   :
                   : "r"(address)
                   : "memory");
    }
  }

  MATCHSTICK_DEVICE void expect(int tiles) const {
    if constexpr (has_clusters) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                   :
                   : "r"(address), "r"(tiles * tile_bytes)
                   : "memory");
    }
  }

  MATCHSTICK_DEVICE void wait() const {
    if constexpr (has_clusters) {
      asm volatile(
          "{ .reg .pred open;"
          "retry: mbarrier.try_wait.parity.shared::cta.b64 open, [%0], 0;"
          "@!open bra retry; }"
          :
          : "r"(address)
          : "memory");
    }
  }

  /// One thread starts a copy of whole tiles from global memory to this block's shared memory.
  MATCHSTICK_DEVICE void copy(std::uint32_t to, const Tile* from, int tiles) const {
    if constexpr (has_clusters) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
          :
          : "r"(to), "l"(from), "r"(tiles * tile_bytes), "r"(address)
          : "memory");
    }
  }

  /// Stores a tile in block `rank` of the cluster, and counts it at that block's twin of this
  /// barrier.
  MATCHSTICK_DEVICE void send(int rank, SharedTile to, const Tile& tile) const {
    if constexpr (has_clusters) {
      asm volatile(
          "{ .reg .b32 place, barrier;"
          "mapa.shared::cluster.u32 place, %0, %2;"
          "mapa.shared::cluster.u32 barrier, %1, %2;"
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [place], "
          "{%3, %4, %5, %6}, [barrier]; }"
          :
          : "r"(to.address), "r"(address), "r"(rank), MATCHSTICK_TILE("r", tile)
          : "memory");
    }
  }
};

}  // namespace matchstick::detail::fused
