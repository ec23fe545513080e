#pragma once

// Wrappers for the inline PTX that CUDA 12.4 has no function for. On an architecture that lacks an
// instruction, its wrapper is empty, and the host never launches a kernel that needs it.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/src/cuda/fused/planning/tile.hpp"

#define MATCHSTICK_DEVICE __device__ __forceinline__

/// Lists a bf16 tile's registers as the operands of an instruction.
#define MATCHSTICK_TILE(use, t) \
  use((t).words[0]), use((t).words[1]), use((t).words[2]), use((t).words[3])
/// Lists half of a float32 tile's positions as the accumulators of a tensor-core instruction.
#define MATCHSTICK_HALF(v, i) \
  "+f"((v).at[0][i]), "+f"((v).at[0][i + 1]), "+f"((v).at[1][i]), "+f"((v).at[1][i + 1])

namespace matchstick::detail::fused {

inline constexpr bool has_bf16 = compiled_architecture >= 80;
inline constexpr unsigned all_lanes = ~0U;

MATCHSTICK_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Rounds two floats to a pair of bf16 numbers. With `Relu`, negative numbers become zero.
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

/// Adds a b^T to `sum`, for 8 rows of b. They give the positions 4 `I` to 4 `I` + 7 of the sum.
template <int I>
MATCHSTICK_DEVICE void multiply_half(FloatTile& sum, const Tile& a, std::uint32_t b_low,
                                     std::uint32_t b_high) {
  if constexpr (has_bf16) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : MATCHSTICK_HALF(sum, I)
        : MATCHSTICK_TILE("r", a), "r"(b_low), "r"(b_high));
  }
}

MATCHSTICK_DEVICE void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global));
}

/// Makes the compiler keep a value in a register. It would otherwise compute the value again at
/// each use, which is slow for a warp that has nothing else to do meanwhile.
MATCHSTICK_DEVICE std::uint32_t pinned_in_register(std::uint32_t value) {
  return __shfl_sync(all_lanes, value, static_cast<int>(threadIdx.x % lanes));
}

/// Makes the compiler compute values here, where a warp would wait anyway, and not where they are
/// used.
template <class... Types>
MATCHSTICK_DEVICE void materialize(Types&... values) {
  const auto one = []<class T>(T& value) {
    if constexpr (sizeof(T) == 8) {
      asm volatile("" : "+l"(value));
    } else {
      asm volatile("" : "+r"(value));
    }
  };
  (one(values), ...);
}

/// Points to a lane's share of a tile in shared memory. Adding a number advances by whole tiles.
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

}  // namespace matchstick::detail::fused
