#pragma once

// The hash grid's kernels for large batches in a 16-bit type. The general kernels read and add at
// random places in the L2 cache, which limits them. Here a block keeps its part of one level's
// table in shared memory, and takes a long range of the points. Features and their gradients are
// column-major, so that a block's accesses to them are coalesced.

#include <cuda_fp16.h>

#include <optional>

#include "kernels/src/ops/grid_calls.hpp"

namespace matchstick::detail::shared_grid {

inline constexpr int threads = 1024;
/// This doesn't depend on the GPU, so that the gradient's rounding is the same everywhere.
inline constexpr int enough_blocks = 128;
inline constexpr int points_in_flight = 4;

template <int Dimensions>
struct alignas(Dimensions == 3 ? 4 : 4 * Dimensions) Point {
  float at[Dimensions];
};

/// What both kernels work on. blockIdx.x is the part of the points, blockIdx.y the feature or the
/// pair of features, and blockIdx.z the level.
struct Operands {
  GridLayout grid;
  const void* points;
  int count;
  Half* columns;  ///< The features, or their gradient.
  Index pitch;
  Codec<Half> codec;

  __device__ Half* column(int feature) const {
    return columns + (blockIdx.z * grid.features + feature) * pitch;
  }

  /// Calls `use(i, load(i))` for the thread's share of the block's points.
  template <class Load, class Use>
  __device__ void each_point(const Load& load, const Use& use) const {
    constexpr int turn = points_in_flight * threads;
#pragma unroll 1
    for (int first = blockIdx.x * turn + threadIdx.x; first < count; first += gridDim.x * turn) {
      decltype(load(0)) loaded[points_in_flight];
#pragma unroll
      for (int k = 0; k < points_in_flight; ++k)
        loaded[k] = load(min(first + k * threads, count - 1));
#pragma unroll
      for (int k = 0; k < points_in_flight; ++k) {
        if (first + k * threads < count) use(first + k * threads, loaded[k]);
      }
    }
  }
};

/// Shared memory holds two features of each of the level's rows, rounded to float16.
template <int Dimensions>
__global__ void __launch_bounds__(threads, 1)
    features_kernel(const __grid_constant__ Operands operands, const float* table) {
  extern __shared__ __half2 pairs[];
  const GridLayout::Level level = operands.grid.levels[blockIdx.z];
  const int features = operands.grid.features;
  const int first = 2 * blockIdx.y;
  await_previous_kernel();

  const float* from = table + Index{level.first_row} * features + first;
#pragma unroll 8
  for (unsigned row = threadIdx.x; row <= level.row_mask; row += threads) {
    pairs[row] = __float22half2_rn(*reinterpret_cast<const float2*>(from + row * features));
  }
  __syncthreads();

  const auto* points = static_cast<const Point<Dimensions>*>(operands.points);
  Half* const out[2] = {operands.column(first), operands.column(first + 1)};
  operands.each_point(
      [&](int i) { return points[i]; },
      [&](int i, const Point<Dimensions>& point) {
        const GridCell<float, Dimensions> cell(level, [&](int d) { return point.at[d]; });
        const float low = cell.interpolate([&](unsigned row) { return __low2float(pairs[row]); });
        const float high = cell.interpolate([&](unsigned row) { return __high2float(pairs[row]); });
        out[0][i] = operands.codec.encode(low);
        out[1][i] = operands.codec.encode(high);
      });
}

/// Gives the value of one unit of a block's 32-bit sums, from the magnitudes of its gradients. No
/// sum can pass 2^30 units, and no term 2^21. It is not finite if a gradient is not.
__device__ inline float unit_of(const Operands& operands, const Half* gradient) {
  float total = 0;
  float largest = 0;
  operands.each_point([&](int i) { return gradient[i]; },
                      [&](int /*i*/, Half stored) {
                        const float size = fabsf(operands.codec.decode(stored));
                        total += size;
                        largest = fmaxf(largest, size);
                      });
  const auto across_warp = [&] {
    for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
      total += __shfl_xor_sync(~0U, total, distance);
      largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, distance));
    }
  };
  __shared__ float2 of_warps[threads / warp_threads];
  across_warp();
  if (threadIdx.x % warp_threads == 0) of_warps[threadIdx.x / warp_threads] = {total, largest};
  __syncthreads();
  total = of_warps[threadIdx.x % warp_threads].x;
  largest = of_warps[threadIdx.x % warp_threads].y;
  across_warp();
  return total * 0x1p-30F + largest * 0x1p-21F + 0x1p-126F;
}

/// Shared memory holds one feature of each of the level's rows, as a sum in fixed point. Integers
/// add up to the same bits in any order. `parts` is laid out as [part][feature][row of the table].
template <int Dimensions>
__global__ void __launch_bounds__(threads, 1)
    scatter_kernel(const __grid_constant__ Operands operands, float* parts) {
  extern __shared__ int sums[];
  const GridLayout::Level level = operands.grid.levels[blockIdx.z];
  for (unsigned row = threadIdx.x; row <= level.row_mask; row += threads) sums[row] = 0;
  await_previous_kernel();

  const Half* gradient = operands.column(blockIdx.y);
  const float unit = unit_of(operands, gradient);
  const float inverse_unit = 1 / unit;
  struct Loaded {
    Point<Dimensions> point;
    Half gradient;
  };
  const auto* points = static_cast<const Point<Dimensions>*>(operands.points);
  operands.each_point(
      [&](int i) { return Loaded{points[i], gradient[i]}; },
      [&](int /*i*/, const Loaded& loaded) {
        const GridCell<float, Dimensions> cell(level, [&](int d) { return loaded.point.at[d]; });
        const float units = operands.codec.decode(loaded.gradient) * inverse_unit;
        // Adding this rounds a term to a whole number in the low bits, faster than a conversion.
        constexpr float rounder = 0x1.8p23F;
#pragma unroll
        for (int corner = 0; corner < cell.corners; ++corner) {
          atomicAdd(
              sums + cell.rows[corner],
              __float_as_int(fmaf(cell.weight(corner), units, rounder)) - __float_as_int(rounder));
        }
      });
  __syncthreads();

  float* out =
      parts + (blockIdx.x * gridDim.y + blockIdx.y) * operands.grid.table_rows + level.first_row;
  for (unsigned row = threadIdx.x; row <= level.row_mask; row += threads) {
    out[row] = static_cast<float>(sums[row]) * unit;
  }
}

/// Adds up the parts in a fixed order. A column is one number of the table.
struct CollectFunctor {
  float* out;
  const float* parts;
  int part_count;
  int features;
  int table_rows;

  __device__ float load(Index /*row*/, Index column) const {
    const int i = static_cast<int>(column);
    const float* part = parts + i % features * table_rows + i / features;
    float total = 0;
#pragma unroll 4
    for (int k = 0; k < part_count; ++k) total += part[k * features * table_rows];
    return total;
  }
  __device__ void store(Index /*row*/, Index column, float total) const { out[column] = total; }
};

/// Gives the most dynamic shared memory that these kernels can have.
inline int room_on(Device device) {
  constexpr int static_bytes = 1024;
  int bytes = 0;
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device.index()),
        "describe a GPU");
  return bytes - static_bytes;
}

/// Gives the launch of blocks that each take so many features, or nothing if these kernels can't
/// take the operands or the batch is too small to pay for moving the table.
inline std::optional<Geometry> geometry_for(const GridLayout& grid, ConstView coordinates,
                                            ConstView columns, int features_per_block) {
  constexpr Index min_points = 1 << 14;
  const Index level_bytes = 4 * (Index{grid.levels[grid.level_count - 1].row_mask} + 1);
  if (columns.rows < min_points || columns.rows > 1 << 30 || !is_half(columns.scalar) ||
      columns.row_stride != 1 || !coordinates.is_contiguous() ||
      reinterpret_cast<std::uintptr_t>(coordinates.data) % sizeof(Point<4>) != 0 ||
      grid.features % features_per_block != 0 || level_bytes > room_on(columns.device)) {
    return std::nullopt;
  }
  const int groups = grid.features / features_per_block;
  const Index parts = std::clamp<Index>(enough_blocks / (groups * grid.level_count), 1,
                                        columns.rows / (points_in_flight * threads));
  return Geometry{dim3(static_cast<unsigned>(parts), groups, grid.level_count), dim3(threads),
                  static_cast<unsigned>(level_bytes)};
}

template <class Table>
void launch(Stream& stream, void (*kernel)(Operands, Table*), const Geometry& geometry,
            const GridLayout& grid, ConstView coordinates, ConstView columns, Table* table) {
  const DeviceScope scope(stream.device());
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             room_on(stream.device())),
        "give a kernel shared memory");
  launch_kernel(stream, kernel, geometry,
                Operands{grid, coordinates.data, static_cast<int>(columns.rows),
                         static_cast<Half*>(const_cast<void*>(columns.data)), columns.column_stride,
                         Codec<Half>(columns.scalar)},
                table);
}

inline void run(Stream& stream, const GridCall& call) {
  const auto geometry = geometry_for(call.grid, call.coordinates, call.out, 2);
  if (!geometry) return call.run<CudaLoops>(stream);
  with_dimensions(call.grid, [&]<int Dimensions>() {
    launch(stream, features_kernel<Dimensions>, *geometry, call.grid, call.coordinates, call.out,
           static_cast<const float*>(call.table.data));
  });
}

inline void run(Stream& stream, const GridTableGradientCall& call) {
  const GridLayout& grid = call.grid;
  const auto geometry = geometry_for(grid, call.coordinates, call.gradient, 1);
  const Index numbers = grid.table_rows * grid.features;
  if (!geometry || 4 * numbers * geometry->grid.x > CudaQueue::workspace_bytes) {
    return call.run<CudaLoops>(stream);
  }
  auto* parts = static_cast<float*>(CudaQueue::of(stream).workspace());
  with_dimensions(grid, [&]<int Dimensions>() {
    launch(stream, scatter_kernel<Dimensions>, *geometry, grid, call.coordinates, call.gradient,
           parts);
  });
  each_on_cuda<2>(
      stream, 1, numbers,
      CollectFunctor{static_cast<float*>(call.out.data), parts, static_cast<int>(geometry->grid.x),
                     grid.features, static_cast<int>(grid.table_rows)});
}

}  // namespace matchstick::detail::shared_grid
