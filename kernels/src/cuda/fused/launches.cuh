#pragma once

// Which kernels a chunk of steps launches, and how they become a CUDA graph.

#include <algorithm>
#include <vector>

#include "kernels/src/cuda/fused/grouped_weight_pass.cuh"
#include "kernels/src/cuda/fused/persistent_kernel.cuh"
#include "kernels/src/cuda/fused/planning/layout.hpp"
#include "kernels/src/cuda/fused/resident_pass.cuh"
#include "kernels/src/cuda/fused/row_pass.cuh"
#include "kernels/src/cuda/fused/weight_pass.cuh"
#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail::fused {

using Kernel = void (*)(StepArguments);

struct Launch {
  Kernel kernel;
  Geometry geometry;
  StepArguments step;
};

template <bool FastPath>
Kernel first_kernel(Form form) {
  if (form == Form::l2) return row_pass<FastPath, /*Clustered=*/false>;
  if (form == Form::tall_l2) return row_pass<FastPath, /*Clustered=*/false, tall_row_tiles>;
  if (form == Form::cluster) return row_pass<FastPath, /*Clustered=*/true>;
  return form == Form::resident ? resident_pass<FastPath> : persistent_kernel<FastPath>;
}

inline Kernel first_kernel(Form form, bool fast_path) {
  return fast_path ? first_kernel<true>(form) : first_kernel<false>(form);
}

inline Launch first_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  const int threads = tiling.keeps_gradient_in_registers()
                          ? resident_threads
                          : tiling.row_tiles() * tiling.warps * lanes;
  // The kernel reads the chunk's source and states before it waits for the previous kernel. So the
  // chunk's first kernel must not start while those are still being stored.
  return {first_kernel(tiling.form, layout.fast_path),
          {.grid = dim3(step.blocks, members),
           .block = dim3(threads),
           .shared_bytes = static_cast<unsigned>(layout.shared_tiles * tile_bytes),
           .cluster = static_cast<unsigned>(tiling.cluster),
           .starts_early = step.index > 0},
          step};
}

inline Launch weight_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  if (tiling.form == Form::tall_l2) {
    return {grouped_weight_pass,
            {.grid = dim3(layout.groups.size(), members),
             .block = max_warps * lanes,
             .shared_bytes = TileGroup::max_columns * sizeof(SharedColumn)},
            step};
  }
  const unsigned warps = std::max(tiling.splits, 4);
  return {
      tiling.form == Form::resident ? weight_pass<BlockGradientSum> : weight_pass<SavedTensorSum>,
      {.grid = dim3(divide_up(step.tile_count * tiling.splits, warps), members),
       .block = warps * lanes,
       .shared_bytes = warps * 2 * tile_bytes},
      step};
}

/// Lists the launches of a chunk of so many rows. `step` has what all of its steps have in common.
inline std::vector<Launch> chunk_launches(const Layout& layout, StepArguments step,
                                          unsigned members, Index rows) {
  const Tiling& tiling = layout.tiling;
  const Index batch_size = layout.network.batch_size;
  const bool persistent = tiling.form == Form::persistent;
  const Index rows_per_launch = persistent ? rows : batch_size;
  std::vector<Launch> launches;
  for (; step.first < rows; step.first += rows_per_launch, ++step.index) {
    step.rows_left = static_cast<int>(std::min(rows_per_launch, rows - step.first));
    step.rows = static_cast<int>(std::min<Index>(batch_size, step.rows_left));
    const int clusters = divide_up(tiles_for(step.rows), tiling.row_tiles());
    step.blocks = tiling.keeps_gradient_in_registers() ? tiling.blocks : clusters * tiling.cluster;
    launches.push_back(first_launch(layout, step, members));
    if (!persistent) launches.push_back(weight_launch(layout, step, members));
  }
  return launches;
}

/// Builds the graph that a stream capture of the launches would give. Their GPU must be current.
inline CudaGraph chain_as_graph(std::vector<Launch> launches) {
#if CUDART_VERSION >= 13000
  constexpr auto add_edges = cudaGraphAddDependencies;
#else
  constexpr auto add_edges = cudaGraphAddDependencies_v2;
#endif
  cudaGraph_t handle = nullptr;
  check(cudaGraphCreate(&handle, 0), "create a graph");
  CudaGraph graph(handle);
  cudaGraphNode_t previous = nullptr;
  for (auto& [kernel, geometry, step] : launches) {
    void* arguments[] = {&step};
    const cudaKernelNodeParams parameters{reinterpret_cast<void*>(kernel), geometry.grid,
                                          geometry.block, geometry.shared_bytes, arguments};
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddKernelNode(&node, handle, nullptr, 0, &parameters),
          "add a kernel to a graph");
    if (geometry.cluster > 1) {
      cudaLaunchAttributeValue cluster{};
      cluster.clusterDim = {geometry.cluster, 1, 1};
      check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &cluster),
            "set a kernel's cluster size");
    }
    cudaGraphEdgeData edge{};
    if (geometry.starts_early && can_start_early(kernel)) {
      edge.from_port = cudaGraphKernelNodePortProgrammatic;
      edge.type = cudaGraphDependencyTypeProgrammatic;
    }
    if (previous != nullptr) check(add_edges(handle, &previous, &node, &edge, 1), "order a graph");
    previous = node;
  }
  return graph;
}

}  // namespace matchstick::detail::fused
