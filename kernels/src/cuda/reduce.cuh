#pragma once

// Reduces each row of a matrix, whichever way the matrix lies in memory.

#include <matchstick/kernels/detail/launch.cuh>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail {

inline constexpr int reduce_threads = 512;

/// threadIdx.x follows the order of memory: it runs over the rows if the matrix is `column_major`,
/// and otherwise over a row's columns. blockIdx.y divides each row into parts. If there are
/// several, each block writes a partial result for a second launch. The launch bounds ask for only
/// two blocks on a multiprocessor, which leaves registers for a whole batch of loads.
template <class Reduction, class Total>
__global__ void __launch_bounds__(reduce_threads, 2)
    reduce_kernel(Index rows, Index columns, bool column_major, Total* partials,
                  const __grid_constant__ Reduction reduction) {
  __shared__ Total totals[reduce_threads];
  await_previous_kernel();
  const unsigned lane = column_major ? threadIdx.y : threadIdx.x;
  const unsigned lanes = column_major ? blockDim.y : blockDim.x;
  const Index row = column_major ? Index{blockIdx.x} * blockDim.x + threadIdx.x
                                 : Index{blockIdx.x} * blockDim.y + threadIdx.y;

  Total total = reduction.identity();
  if (row < rows) {
    constexpr int batch = 8;  // This many loads are in flight together.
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
      *mine = total =
          reduction.combine(total, mine[column_major ? distance * blockDim.x : distance]);
    }
  }
  if (lane != 0 || row >= rows) return;
  if (gridDim.y == 1) {
    reduction.store(row, total);
  } else {
    partials[blockIdx.y * rows + row] = total;
  }
}

/// Applies a reduction to the partial results of its first launch.
template <class Reduction, class Total>
struct OverPartials : Reduction {
  const Total* partials;
  Index rows;
  __device__ Total load(Index row, Index part) const { return partials[part * rows + row]; }
};

inline Geometry reduce_geometry(Index rows, Index columns, bool column_major) {
  // Long reductions gain from wider reads, and short ones from more threads on each row.
  const int side_by_side = columns >= 4096 ? 64 : 32;
  const unsigned x =
      column_major ? threads_for(rows, side_by_side) : threads_for(columns / 8, reduce_threads);
  const dim3 block(x, reduce_threads / x);
  return {dim3(static_cast<unsigned>(divide_up(rows, column_major ? block.x : block.y))), block};
}

template <class Reduction>
void reduce_on_cuda(Stream& stream, ConstView like, const Reduction& reduction) {
  if (like.rows == 0) return;
  using Total = decltype(reduction.identity());
  auto* partials = static_cast<Total*>(CudaQueue::of(stream).workspace());
  const bool column_major = runs_down_columns(like);
  Geometry geometry = reduce_geometry(like.rows, like.columns, column_major);

  // These numbers don't depend on the GPU, so that the order of the sums is the same everywhere.
  constexpr Index enough_blocks = 1024;
  constexpr Index columns_per_thread = 32;
  static_assert(enough_blocks * reduce_threads * sizeof(Total) <= CudaQueue::workspace_bytes);
  const Index lanes = column_major ? geometry.block.y : geometry.block.x;
  const Index parts = std::max<Index>(
      1, std::min(enough_blocks / geometry.grid.x, like.columns / (lanes * columns_per_thread)));
  geometry.grid.y = static_cast<unsigned>(parts);
  launch_kernel(stream, reduce_kernel<Reduction, Total>, geometry, like.rows, like.columns,
                column_major, partials, reduction);
  if (parts == 1) return;

  using Second = OverPartials<Reduction, Total>;
  launch_kernel(stream, reduce_kernel<Second, Total>, reduce_geometry(like.rows, parts, true),
                like.rows, parts, true, partials, Second{reduction, partials, like.rows});
}

}  // namespace matchstick::detail
