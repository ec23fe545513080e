#pragma once

// Reduces each row of a matrix, whichever way the matrix lies in memory.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail {

inline constexpr int reduce_threads = 512;

/// Threads x run the way memory does: over rows if `down`, else over a row's columns. Blocks y
/// divide each row into parts; with several, each writes a partial result for a second launch.
/// Asking for only two blocks on a multiprocessor leaves registers for a whole batch of loads.
template <class Reduction, class Total>
__global__ void __launch_bounds__(reduce_threads, 2)
    reduce_kernel(Index rows, Index columns, bool down, Total* partials,
                  const __grid_constant__ Reduction reduction) {
  __shared__ Total totals[reduce_threads];
  await_previous_kernel();
  const unsigned lane = down ? threadIdx.y : threadIdx.x;
  const unsigned lanes = down ? blockDim.y : blockDim.x;
  const Index row = down ? Index{blockIdx.x} * blockDim.x + threadIdx.x
                         : Index{blockIdx.x} * blockDim.y + threadIdx.y;

  Total total = reduction.identity();
  if (row < rows) {
    constexpr int batch = 8;  // loads in flight
    const Index step = Index{gridDim.y} * lanes;
    Index column = Index{blockIdx.y} * lanes + lane;
    for (; column + (batch - 1) * step < columns; column += batch * step) {
      Total terms[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) terms[i] = reduction.load(row, column + i * step);
#pragma unroll
      for (const Total& term : terms) total = reduction.combine(total, term);
    }
#pragma unroll 1
    for (; column < columns; column += step) {
      total = reduction.combine(total, reduction.load(row, column));
    }
  }

  Total* mine = totals + threadIdx.y * blockDim.x + threadIdx.x;
  *mine = total;
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2) {
    __syncthreads();
    if (lane < distance) {
      *mine = total = reduction.combine(total, mine[down ? distance * blockDim.x : distance]);
    }
  }
  if (lane != 0 || row >= rows) return;
  if (gridDim.y == 1) {
    reduction.store(row, total);
  } else {
    partials[blockIdx.y * rows + row] = total;
  }
}

/// The same reduction, over the partial results of its first launch.
template <class Reduction, class Total>
struct OverPartials : Reduction {
  const Total* partials;
  Index rows;
  __device__ Total load(Index row, Index part) const { return partials[part * rows + row]; }
};

inline Geometry reduce_geometry(Index rows, Index columns, bool down) {
  // Long reductions gain from wider reads, and short ones from more threads on each row.
  const int side_by_side = columns >= 4096 ? 64 : 32;
  const unsigned x =
      down ? threads_for(rows, side_by_side) : threads_for(columns / 8, reduce_threads);
  const dim3 block(x, reduce_threads / x);
  return {dim3(static_cast<unsigned>(divide_up(rows, down ? block.x : block.y))), block};
}

template <class Reduction>
void reduce_on_cuda(Stream& stream, ConstView like, const Reduction& reduction) {
  if (like.rows == 0) return;
  using Total = decltype(reduction.identity());
  auto* partials = static_cast<Total*>(CudaQueue::of(stream).workspace());
  const bool down = runs_down_columns(like);
  Geometry geometry = reduce_geometry(like.rows, like.columns, down);

  // Fixed numbers, not the card's, so that the order of the sums is the same everywhere.
  constexpr Index enough_blocks = 1024;
  constexpr Index columns_per_thread = 32;
  static_assert(enough_blocks * reduce_threads * sizeof(Total) <= CudaQueue::workspace_bytes);
  const Index lanes = down ? geometry.block.y : geometry.block.x;
  const Index parts = std::max<Index>(
      1, std::min(enough_blocks / geometry.grid.x, like.columns / (lanes * columns_per_thread)));
  geometry.grid.y = static_cast<unsigned>(parts);
  launch_kernel(stream, reduce_kernel<Reduction, Total>, geometry, like.rows, like.columns, down,
                partials, reduction);
  if (parts == 1) return;

  using Second = OverPartials<Reduction, Total>;
  launch_kernel(stream, reduce_kernel<Second, Total>, reduce_geometry(like.rows, parts, true),
                like.rows, parts, true, partials, Second{reduction, partials, like.rows});
}

}  // namespace matchstick::detail
