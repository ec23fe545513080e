#pragma once

// Wrappers for the inline PTX that CUDA 12.4 has no function for. On an architecture that lacks an
// instruction, its wrapper is empty, and the host never launches a kernel that needs it.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/src/cuda/fused/planning/tile.hpp"

#define MATCHSTICK_DEVICE __device__ __forceinline__

/// Lists a 16-bit tile's registers as the operands of an instruction.
#define MATCHSTICK_TILE(use, t) \
  use((t).words[0]), use((t).words[1]), use((t).words[2]), use((t).words[3])
/// Lists half of a float32 tile's positions as the accumulators of a tensor-core instruction.
#define MATCHSTICK_HALF(v, i) \
  "+f"((v).at[0][i]), "+f"((v).at[0][i + 1]), "+f"((v).at[1][i]), "+f"((v).at[1][i + 1])
/// Expands `instruction` with PTX's name for the operands' type.
#define MATCHSTICK_IN_TYPE(fp16, instruction) \
  if (fp16) {                                 \
    instruction("f16");                       \
  } else {                                    \
    instruction("bf16");                      \
  }

namespace matchstick::detail::fused {

inline constexpr bool has_ampere_instructions = compiled_architecture >= 80;
inline constexpr unsigned all_lanes = ~0U;

MATCHSTICK_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

template <class T>
MATCHSTICK_DEVICE T* shared_pointer(std::uint32_t address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

/// Rounds two floats to a pair of 16-bit numbers. With `Relu`, negative numbers become zero.
template <bool Relu = false>
MATCHSTICK_DEVICE std::uint32_t round_pair(bool fp16, float low, float high) {
  std::uint32_t pair = 0;
#define MATCHSTICK_ROUND(type)                                                        \
  if constexpr (Relu) {                                                               \
    asm("cvt.rn.relu." type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)); \
  } else                                                                              \
    asm("cvt.rn." type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low))
  if constexpr (has_ampere_instructions) {
    MATCHSTICK_IN_TYPE(fp16, MATCHSTICK_ROUND)
  }
  return pair;
}

/// Returns `pair` + 0 `other` for pairs of 16-bit numbers. That is NaN where `other` is not finite.
MATCHSTICK_DEVICE std::uint32_t plus_zero_times(bool fp16, std::uint32_t pair,
                                                std::uint32_t other) {
#define MATCHSTICK_FMA(type) \
  asm("fma.rn." type "x2 %0, %1, %2, %0;" : "+r"(pair) : "r"(other), "r"(0))
  if constexpr (has_ampere_instructions) {
    MATCHSTICK_IN_TYPE(fp16, MATCHSTICK_FMA)
  }
  return pair;
}

MATCHSTICK_DEVICE std::uint32_t min_of_bf16_pairs(std::uint32_t a, std::uint32_t b) {
  if constexpr (has_ampere_instructions) asm("min.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

/// Rounds to the nearest tf32 number. With `Relu`, negative numbers become zero. NaN stays NaN.
template <bool Relu = false>
MATCHSTICK_DEVICE float nearest_tf32([[maybe_unused]] float value) {
  std::uint32_t bits = 0;
#if __CUDA_ARCH__ >= 900
  if constexpr (Relu) {
    asm("cvt.rn.relu.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  } else {
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  }
#endif
  return __uint_as_float(bits);
}

MATCHSTICK_DEVICE std::uint32_t transpose_quadrant(std::uint32_t word) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
  return word;
}

/// Adds a b^T to `sum`, for 8 rows of b. They give the positions 4 `I` to 4 `I` + 7 of the sum.
template <int I>
MATCHSTICK_DEVICE void multiply_half(bool fp16, FloatTile& sum, const Tile& a, std::uint32_t b_low,
                                     std::uint32_t b_high) {
#define MATCHSTICK_MMA(type)                                                 \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : MATCHSTICK_HALF(sum, I)                                              \
      : MATCHSTICK_TILE("r", a), "r"(b_low), "r"(b_high))
  if constexpr (has_ampere_instructions) {
    MATCHSTICK_IN_TYPE(fp16, MATCHSTICK_MMA)
  }
}

/// Returns the largest of a warp's values, none of which may be negative or NaN.
MATCHSTICK_DEVICE float max_of_warp(float value) {
#if __CUDA_ARCH__ >= 800
  value = __uint_as_float(__reduce_max_sync(all_lanes, __float_as_uint(value)));
#endif
  return value;
}

// These two start a load of data that no kernel of the step writes, if `wanted`, and otherwise
// leave the value alone. A load in an `if` would be followed by a move, which waits for it.

MATCHSTICK_DEVICE void load_if(bool wanted, float& value, const void* global) {
  asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; @p ld.global.nc.f32 %0, [%1];}"
               : "+f"(value)
               : "l"(global), "r"(int{wanted}));
}

MATCHSTICK_DEVICE void load_if(bool wanted, float (&values)[4], const void* global) {
  asm volatile(
      "{.reg .pred p; setp.ne.s32 p, %5, 0; @p ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];}"
      : "+f"(values[0]), "+f"(values[1]), "+f"(values[2]), "+f"(values[3])
      : "l"(global), "r"(int{wanted}));
}

/// Stores the value if `wanted`, with no branch.
MATCHSTICK_DEVICE void store_if(bool wanted, float* global, float value) {
  asm volatile("{.reg .pred p; setp.ne.s32 p, %2, 0; @p st.global.f32 [%0], %1;}"
               :
               : "l"(global), "f"(value), "r"(int{wanted})
               : "memory");
}

MATCHSTICK_DEVICE void prefetch_to_l2(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(global));
}

/// Adds to a sum in global memory without waiting for it. Only one thread adds to each sum, so the
/// order of its terms is fixed.
MATCHSTICK_DEVICE void add_in_background(double* global, double term) {
  asm volatile("red.global.add.f64 [%0], %1;" : : "l"(global), "d"(term) : "memory");
}

/// Makes the compiler keep a value in a register. It would otherwise compute the value again at
/// each use, which is slow for a warp that has nothing else to do meanwhile.
template <class T>
MATCHSTICK_DEVICE T pinned_in_register(T value) {
  return __shfl_sync(all_lanes, value, static_cast<int>(threadIdx.x % lanes));
}

/// Returns an address in shared memory that the compiler keeps, and knows that all lanes share. It
/// would otherwise compute the address again at each use, from a register that is slow to read.
/// Also, nvcc 13.0 tries for ever to infer the address spaces of pointers without this.
MATCHSTICK_DEVICE std::uint32_t pinned_address(const void* shared) {
  return __shfl_sync(all_lanes, shared_address(shared), 0);
}

/// Makes the compiler compute values here, where a warp would wait anyway, and not where they are
/// used. In a loop, it also keeps what follows from the values from being computed before the loop,
/// where it would take up registers.
template <class... Types>
MATCHSTICK_DEVICE void materialize(Types&... values) {
  const auto one = []<class T>(T& value) {
    if constexpr (sizeof(T) == 8) {
      asm volatile("" : "+l"(value));
    } else if constexpr (std::is_same_v<T, float>) {
      asm volatile("" : "+f"(value));
    } else {
      asm volatile("" : "+r"(value));
    }
  };
  (one(values), ...);
}

MATCHSTICK_DEVICE float load_shared(std::uint32_t address) {
  float value = 0;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address) : "memory");
  return value;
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

  /// Gives zeros if the tile isn't wanted. Neither this nor `store_if` has a branch.
  MATCHSTICK_DEVICE Tile load_if(bool wanted) const {
    Tile t{};
    asm volatile("{.reg .pred p; setp.ne.s32 p, %5, 0; @p ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];}"
                 : MATCHSTICK_TILE("+r", t)
                 : "r"(address), "r"(int{wanted})
                 : "memory");
    return t;
  }

  MATCHSTICK_DEVICE void store_if(bool wanted, const Tile& t) const {
    asm volatile("{.reg .pred p; setp.ne.s32 p, %5, 0; @p st.shared.v4.b32 [%4], {%0, %1, %2, %3};}"
                 :
                 : MATCHSTICK_TILE("r", t), "r"(address), "r"(int{wanted})
                 : "memory");
  }

  MATCHSTICK_DEVICE void store(const Tile& t) const {
    asm volatile("st.shared.v4.b32 [%4], {%0, %1, %2, %3};"
                 :
                 : MATCHSTICK_TILE("r", t), "r"(address)
                 : "memory");
  }
};

}  // namespace matchstick::detail::fused
