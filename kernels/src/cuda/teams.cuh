#pragma once

// The kernel for jobs in which a team of threads works on one row together.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/internal/scalars.hpp"

namespace matchstick::detail {

inline constexpr int warp_threads = 32;
inline constexpr int largest_team = 512;

/// A column, and the register in which its thread keeps it.
struct Place {
  Index column;
  int slot;
  __device__ operator Index() const { return column; }
};

template <class T, int Slots>
struct KeptRow {
  T values[Slots];
  __device__ T operator()(Place place) const { return values[place.slot]; }
};

/// The threads with one threadIdx.y: a part of a warp, or a whole block. Neighbours take adjacent
/// columns. With `Slots` registers each, a team keeps a whole row and reads it
/// just once, which takes a wide softmax from 62% of a copy's bandwidth to over 90% on an H100.
template <int Slots>
struct CudaTeam {
  Index columns;

  __device__ static bool leads() { return threadIdx.x == 0; }

  template <class Visit>
  __device__ void each(const Visit& visit) const {
    if constexpr (Slots > 0) {
      // Each warp has a stretch of its own, so that a thread's columns are constants apart.
      const Index first =
          threadIdx.x / warp_threads * warp_threads * Slots + threadIdx.x % warp_threads;
      int left = static_cast<int>(columns - first);
      asm volatile("" : "+r"(left));  // or each slot's test is kept from pass to pass, and spills
      if (left > (Slots - 1) * warp_threads) {  // with no tests, all the loads go out at once
#pragma unroll
        for (int slot = 0; slot < Slots; ++slot) visit(Place{first + slot * warp_threads, slot});
        return;
      }
#pragma unroll
      for (int slot = 0; slot < Slots; ++slot) {
        if (slot * warp_threads < left) visit(Place{first + slot * warp_threads, slot});
      }
    } else {
#pragma unroll 4
      for (Index column = threadIdx.x; column < columns; column += blockDim.x) visit(column);
    }
  }

  template <class Term>
  __device__ auto keep(const Term& term) const {
    if constexpr (Slots > 0) {
      KeptRow<decltype(term(Place())), Slots> row;
      each([&](Place place) { row.values[place.slot] = term(place); });
      return row;
    } else {
      return term;
    }
  }

  template <class Term>
  __device__ auto sum(const Term& term) const {
    using T = decltype(term(Place()));
    return reduce(T(0), term, [](T a, T b) { return a + b; });
  }

  template <class Term>
  __device__ auto max(const Term& term) const {
    using T = decltype(term(Place()));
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

    __shared__ T of_warps[largest_team / warp_threads];
    const unsigned lane = threadIdx.x % warp_threads;
    __syncthreads();
    if (lane == 0) of_warps[threadIdx.x / warp_threads] = value;
    __syncthreads();
    value = lane < blockDim.x / warp_threads ? of_warps[lane] : identity;
    return across_lanes(value, warp_threads, combine);
  }
};

template <int Slots, class Job>
__global__ void __launch_bounds__(largest_team, 2)
    rows_kernel(Index rows, Index columns, const __grid_constant__ Job job) {
  await_previous_kernel();
  const Index row = Index{blockIdx.x} * blockDim.y + threadIdx.y;
  if (row < rows) job(CudaTeam<Slots>{columns}, row);
}

template <int Slots, class Job>
void rows_on_cuda(Stream& stream, ConstView like, const Job& job) {
  if (like.empty()) return;
  constexpr Index columns_per_thread = Slots > 0 ? Slots : 16;
  constexpr Index enough_threads = 1 << 14;
  // Small jobs get a thread a column, for latency; large ones fewer, to save on shuffles.
  const Index by_width = divide_up(like.columns, columns_per_thread);
  unsigned team = threads_for(std::max(by_width, std::min<Index>(like.columns, 32)), largest_team);
  if (like.rows >= enough_threads && (runs_down_columns(like) || like.columns <= 4)) team = 1;
  const dim3 block(team, team > warp_threads ? 1 : block_threads / team);
  const bool keeps = by_width <= team && team >= warp_threads && like.columns >= 8 * team;
  launch_kernel(stream, keeps ? rows_kernel<Slots, Job> : rows_kernel<0, Job>,
                {dim3(static_cast<unsigned>(divide_up(like.rows, block.y))), block}, like.rows,
                like.columns, job);
}

}  // namespace matchstick::detail
