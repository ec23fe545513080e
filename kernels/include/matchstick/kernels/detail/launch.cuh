#pragma once

// How all of our kernels are launched, and a kernel that calls a functor for each row and column.

#include <algorithm>
#include <bit>
#include <matchstick/kernels/detail/cuda_check.hpp>
#include <matchstick/kernels/detail/rounding.hpp>
#include <matchstick/kernels/stream.hpp>

namespace matchstick::detail {

inline constexpr int block_threads = 256;
inline constexpr Index max_grid_y = 65535;

/// Returns the smallest power of two that holds `count`, but no more than `most`.
inline unsigned threads_for(Index count, int most) {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(count, 1, most)));
}

/// The architecture that device code is being compiled for: 90 for sm_90, and 0 on the host.
#ifdef __CUDA_ARCH__
inline constexpr int compiled_architecture = __CUDA_ARCH__ / 10;
#else
inline constexpr int compiled_architecture = 0;
#endif

// From sm_90, programmatic dependent launch starts a kernel while the previous one still runs,
// which hides most of the gap between them. The kernel must wait before it touches the previous
// one's data.

__device__ __forceinline__ void wait_for_previous_kernel() {
  if constexpr (compiled_architecture >= 90) cudaGridDependencySynchronize();
}

__device__ __forceinline__ void let_next_kernel_start() {
  if constexpr (compiled_architecture >= 90) cudaTriggerProgrammaticLaunchCompletion();
}

/// Every kernel that has nothing to prepare starts with this call.
__device__ __forceinline__ void await_previous_kernel() {
  wait_for_previous_kernel();
  let_next_kernel_start();
}

struct Geometry {
  dim3 grid;
  dim3 block;
  unsigned shared_bytes = 0;
  unsigned cluster = 1;      ///< The number of blocks in a cluster, along x.
  bool starts_early = true;  ///< Whether the kernel may start while the previous one runs.
};

/// Describes a kernel as it is loaded on the current GPU.
template <class Kernel>
cudaFuncAttributes attributes_of(Kernel* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  return attributes;
}

/// A kernel from PTX older than sm_90 has no wait in it, so it must not start early on any GPU.
template <class Kernel>
bool can_start_early(Kernel* kernel) {
  return attributes_of(kernel).ptxVersion >= 90;
}

template <class... Parameters, class... Arguments>
void launch_kernel(Stream& stream, void (*kernel)(Parameters...), Geometry geometry,
                   const Arguments&... arguments) {
  const DeviceScope scope(stream.device());
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                       {cudaLaunchAttributeClusterDimension}};
  attributes[0].val.programmaticStreamSerializationAllowed =
      geometry.starts_early && can_start_early(kernel);
  attributes[1].val.clusterDim = {geometry.cluster, 1, 1};
  const cudaLaunchConfig_t config{
      geometry.grid,        geometry.block, geometry.shared_bytes,
      stream.cuda_handle(), attributes,     geometry.cluster > 1 ? 2U : 1U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// Threads run along a row, and rows that are shorter than a block share one, so that no kernel
/// divides an index. Each thread loads `Batch` items before it stores any, which keeps enough
/// bytes in flight to fill the memory bus.
template <int Batch, class Functor>
__global__ void __launch_bounds__(block_threads)
    each_kernel(Index rows, Index columns, const __grid_constant__ Functor functor) {
  await_previous_kernel();
  const Index first = Index{blockIdx.x} * blockDim.x * Batch + threadIdx.x;
#pragma unroll 1
  for (Index row = Index{blockIdx.y} * blockDim.y + threadIdx.y; row < rows;
       row += Index{gridDim.y} * blockDim.y) {
    decltype(functor.load(row, first)) items[Batch];
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (const Index column = first + i * blockDim.x; column < columns) {
        items[i] = functor.load(row, column);
      }
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (const Index column = first + i * blockDim.x; column < columns) {
        functor.store(row, column, items[i]);
      }
    }
  }
}

/// Runs `functor.store(row, column, functor.load(row, column))` for each element of a rectangle.
template <int Batch, class Functor>
void each_on_cuda(Stream& stream, Index rows, Index columns, const Functor& functor) {
  if (rows == 0 || columns == 0) return;
  // Filling a warp along the row matters more than batching, since it keeps accesses coalesced.
  const unsigned along =
      threads_for(std::max(divide_up(columns, Batch), std::min<Index>(columns, 32)), block_threads);
  const dim3 block(along, block_threads / along);
  const dim3 grid(static_cast<unsigned>(divide_up(columns, Index{along} * Batch)),
                  static_cast<unsigned>(std::min(divide_up(rows, block.y), max_grid_y)));
  launch_kernel(stream, each_kernel<Batch, Functor>, {grid, block}, rows, columns, functor);
}

}  // namespace matchstick::detail
