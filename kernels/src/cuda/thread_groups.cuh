#pragma once

// The kernel for operations in which a group of threads works on one row together, such as softmax.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/internal/scalars.hpp"

namespace matchstick::detail {

inline constexpr int warp_threads = 32;
inline constexpr int max_group_threads = 512;

/// A column's index, and the slot in which its thread keeps that column in a register.
struct SlotColumn {
  Index column;
  int slot;
  __device__ operator Index() const { return column; }
};

template <class T, int Slots>
struct RowInRegisters {
  T values[Slots];
  __device__ T operator()(SlotColumn column) const { return values[column.slot]; }
};

/// A thread group is the threads with the same threadIdx.y, which are a part of a warp or a whole
/// block. Neighbouring threads take adjacent columns. With `Slots` registers in each thread, a
/// group keeps a whole row and reads it just once. On an H100, that takes a wide softmax from 62%
/// of a copy's bandwidth to over 90%.
template <int Slots>
struct CudaThreadGroup {
  Index columns;

  __device__ static bool leads() { return threadIdx.x == 0; }

  template <class Visit>
  __device__ void each(const Visit& visit) const {
    if constexpr (Slots > 0) {
      // Each warp has a range of columns of its own, so that a thread's columns are at constant
      // offsets.
      const Index first =
          threadIdx.x / warp_threads * warp_threads * Slots + threadIdx.x % warp_threads;
      int left = static_cast<int>(columns - first);
      // Without this, the compiler keeps each slot's predicate from pass to pass, and spills.
      asm volatile("" : "+r"(left));
      // With no bounds checks, all the loads are issued at once.
      if (left > (Slots - 1) * warp_threads) {
#pragma unroll
        for (int slot = 0; slot < Slots; ++slot)
          visit(SlotColumn{first + slot * warp_threads, slot});
        return;
      }
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        if (slot * warp_threads < left) visit(SlotColumn{first + slot * warp_threads, slot});
      }
    } else {
#pragma unroll 4
      for (Index column = threadIdx.x; column < columns; column += blockDim.x) visit(column);
    }
  }

  template <class Term>
  __device__ auto keep(const Term& term) const {
    if constexpr (Slots > 0) {
      RowInRegisters<decltype(term(SlotColumn())), Slots> row;
      each([&](SlotColumn column) { row.values[column.slot] = term(column); });
      return row;
    } else {
      return term;
    }
  }

  template <class Term>
  __device__ auto sum(const Term& term) const {
    using T = decltype(term(SlotColumn()));
    return reduce(T(0), term, [](T a, T b) { return a + b; });
  }

  template <class Term>
  __device__ auto max(const Term& term) const {
    using T = decltype(term(SlotColumn()));
    return reduce(T(-INFINITY), term, [](T a, T b) { return fmax(a, b); });
  }

 private:
  template <class T, class Combine>
  __device__ static T across_lanes(T value, unsigned lanes, const Combine& combine) {
    const unsigned first_lane = threadIdx.y * lanes % warp_threads;
    const unsigned mask = (~0U >> (warp_threads - lanes)) << first_lane;
    for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(mask, value, distance));
    }
    return value;
  }

  template <class T, class Term, class Combine>
  __device__ T reduce(T identity, const Term& term, const Combine& combine) const {
    T value = identity;
    each([&](auto column) { value = combine(value, term(column)); });
    value = across_lanes(value, min(blockDim.x, warp_threads), combine);
    if (blockDim.x <= warp_threads) return value;

    __shared__ T of_warps[max_group_threads / warp_threads];
    const unsigned lane = threadIdx.x % warp_threads;
    __syncthreads();
    if (lane == 0) of_warps[threadIdx.x / warp_threads] = value;
    __syncthreads();
    value = lane < blockDim.x / warp_threads ? of_warps[lane] : identity;
    return across_lanes(value, warp_threads, combine);
  }
};

template <int Slots, class Functor>
__global__ void __launch_bounds__(max_group_threads, 2)
    rows_kernel(Index rows, Index columns, const __grid_constant__ Functor functor) {
  await_previous_kernel();
  const Index row = Index{blockIdx.x} * blockDim.y + threadIdx.y;
  if (row < rows) functor(CudaThreadGroup<Slots>{columns}, row);
}

template <int Slots, class Functor>
void rows_on_cuda(Stream& stream, ConstView like, const Functor& functor) {
  if (like.empty()) return;
  constexpr Index columns_per_thread = Slots > 0 ? Slots : 16;
  constexpr Index enough_threads = 1 << 14;
  // Small matrices get a thread for each column, for latency. Large ones get fewer, to save
  // shuffles.
  const Index by_width = divide_up(like.columns, columns_per_thread);
  unsigned group =
      threads_for(std::max(by_width, std::min<Index>(like.columns, 32)), max_group_threads);
  if (like.rows >= enough_threads && (runs_down_columns(like) || like.columns <= 4)) group = 1;
  const dim3 block(group, group > warp_threads ? 1 : block_threads / group);
  const bool fits_registers =
      by_width <= group && group >= warp_threads && like.columns >= 8 * group;
  launch_kernel(stream, fits_registers ? rows_kernel<Slots, Functor> : rows_kernel<0, Functor>,
                {dim3(static_cast<unsigned>(divide_up(like.rows, block.y))), block}, like.rows,
                like.columns, functor);
}

}  // namespace matchstick::detail
