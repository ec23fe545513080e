#pragma once

// How every kernel of ours is launched, and the kernel for any job that is a function of (row,
// column).

#include <algorithm>
#include <bit>
#include <matchstick/kernels/detail/cuda_check.hpp>
#include <matchstick/kernels/stream.hpp>

namespace matchstick::detail {

inline constexpr int block_threads = 256;
inline constexpr Index max_grid_y = 65535;

__host__ __device__ constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

/// The smallest power of two that holds `count`, but no more than `most`.
inline unsigned threads_for(Index count, int most) {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(count, 1, most)));
}

/// The architecture that the compiler is building device code for: 90 for sm_90.
#ifdef __CUDA_ARCH__
inline constexpr int compiled_architecture = __CUDA_ARCH__ / 10;
#else
inline constexpr int compiled_architecture = 0;
#endif

// From sm_90 a kernel is started while the one before it still runs, which hides most of the launch
// gap. It must wait before it touches that one's results.

__device__ __forceinline__ void wait_for_previous_kernel() {
  if constexpr (compiled_architecture >= 90) asm volatile("griddepcontrol.wait;" ::: "memory");
}

__device__ __forceinline__ void let_next_kernel_start() {
  if constexpr (compiled_architecture >= 90) asm volatile("griddepcontrol.launch_dependents;");
}

/// The first statement of every kernel that has nothing to prepare.
__device__ __forceinline__ void await_previous_kernel() {
  wait_for_previous_kernel();
  let_next_kernel_start();
}

struct Geometry {
  dim3 grid;
  dim3 block;
  unsigned shared_bytes = 0;
  unsigned cluster = 1;      ///< blocks along x
  bool starts_early = true;  ///< while the kernel before it runs
};

template <class... Parameters, class... Arguments>
void launch_kernel(Stream& stream, void (*kernel)(Parameters...), Geometry geometry,
                   const Arguments&... arguments) {
  const DeviceScope scope(stream.device());
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), "load a kernel");
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                       {cudaLaunchAttributeClusterDimension}};
  attributes[0].val.programmaticStreamSerializationAllowed =
      geometry.starts_early && compiled.ptxVersion >= 90;
  attributes[1].val.clusterDim = {geometry.cluster, 1, 1};
  const cudaLaunchConfig_t config{
      geometry.grid,        geometry.block, geometry.shared_bytes,
      stream.cuda_handle(), attributes,     geometry.cluster > 1 ? 2U : 1U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// Threads run along a row, and rows that are shorter than a block share one, so that no kernel
/// divides an index. Each thread loads `Batch` items before it stores any, which keeps enough
/// bytes in flight to fill the memory bus.
template <int Batch, class Job>
__global__ void __launch_bounds__(block_threads)
    each_kernel(Index rows, Index columns, const __grid_constant__ Job job) {
  await_previous_kernel();
  const Index first = Index{blockIdx.x} * blockDim.x * Batch + threadIdx.x;
#pragma unroll 1
  for (Index row = Index{blockIdx.y} * blockDim.y + threadIdx.y; row < rows;
       row += Index{gridDim.y} * blockDim.y) {
    decltype(job.load(row, first)) items[Batch];
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (const Index column = first + i * blockDim.x; column < columns) {
        items[i] = job.load(row, column);
      }
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (const Index column = first + i * blockDim.x; column < columns) {
        job.store(row, column, items[i]);
      }
    }
  }
}

/// Runs `job.store(row, column, job.load(row, column))` over a rectangle.
template <int Batch, class Job>
void each_on_cuda(Stream& stream, Index rows, Index columns, const Job& job) {
  if (rows == 0 || columns == 0) return;
  // A full warp along the row comes before batching, to keep accesses coalesced.
  const unsigned along =
      threads_for(std::max(divide_up(columns, Batch), std::min<Index>(columns, 32)), block_threads);
  const dim3 block(along, block_threads / along);
  const dim3 grid(static_cast<unsigned>(divide_up(columns, Index{along} * Batch)),
                  static_cast<unsigned>(std::min(divide_up(rows, block.y), max_grid_y)));
  launch_kernel(stream, each_kernel<Batch, Job>, {grid, block}, rows, columns, job);
}

}  // namespace matchstick::detail
