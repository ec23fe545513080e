#pragma once

// The kernel for jobs in which a team of threads works on one row together.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/src/operations/scalars.hpp"

namespace matchstick::detail {

inline constexpr int warp_threads = 32;
inline constexpr int largest_team = 1024;

/// The threads with one threadIdx.y: a part of a warp, or a whole block. Thread x takes columns
/// x, x + blockDim.x and so on, so each pass over a row finds its own values in the L1 cache.
struct CudaTeam {
  Index columns;

  __device__ static bool leads() { return threadIdx.x == 0; }

  template <class Visit>
  __device__ void each(const Visit& visit) const {
#pragma unroll 4
    for (Index column = threadIdx.x; column < columns; column += blockDim.x) visit(column);
  }

  template <class Term>
  __device__ auto sum(const Term& term) const {
    using T = decltype(term(0));
    return reduce(T(0), term, [](T a, T b) { return a + b; });
  }

  template <class Term>
  __device__ auto max(const Term& term) const {
    using T = decltype(term(0));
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
    each([&](Index column) { value = combine(value, term(column)); });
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

template <class Job>
__global__ void __launch_bounds__(largest_team)
    rows_kernel(Index rows, Index columns, const __grid_constant__ Job job) {
  await_previous_kernel();
  const Index row = Index{blockIdx.x} * blockDim.y + threadIdx.y;
  if (row < rows) job(CudaTeam{columns}, row);
}

template <class Job>
void rows_on_cuda(Stream& stream, ConstView like, const Job& job) {
  if (like.empty()) return;
  constexpr Index columns_per_thread = 16;
  constexpr Index enough_threads = 1 << 14;
  // Small jobs get a thread a column, for latency; large ones fewer, to save on shuffles.
  const Index by_width = divide_up(like.columns, columns_per_thread);
  unsigned team = threads_for(std::max(by_width, std::min<Index>(like.columns, 32)), largest_team);
  if (like.rows >= enough_threads && (runs_down_columns(like) || like.columns <= 4)) team = 1;
  const dim3 block(team, team > warp_threads ? 1 : block_threads / team);
  launch_kernel(stream, rows_kernel<Job>,
                {dim3(static_cast<unsigned>(divide_up(like.rows, block.y))), block}, like.rows,
                like.columns, job);
}

}  // namespace matchstick::detail
