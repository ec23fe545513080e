#pragma once

// Which kernels a chunk of steps launches, and how they become a CUDA graph.

#include <algorithm>
#include <vector>

#include "kernels/src/cuda/fused/planning/layout.hpp"
#include "kernels/src/cuda/fused/resident/kernels.cuh"
#include "kernels/src/cuda/fused/tiled/grouped_weight_pass.cuh"
#include "kernels/src/cuda/fused/tiled/row_pass.cuh"
#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail::fused {

using Kernel = void (*)(StepArguments);

struct Launch {
  Kernel kernel;
  Geometry geometry;
  StepArguments step;
};

inline const Kernel resident_kernels[] = {
    resident_kernel<false, false>, resident_kernel<false, true>, resident_kernel<true, false>,
    resident_kernel<true, true>};
inline const Kernel relu_row_passes[] = {row_pass<Variant::relu_bf16>,
                                         row_pass<Variant::relu_fp16>};
inline const Kernel row_passes[] = {row_pass<Variant::general, 1>, row_pass<Variant::general, 2>,
                                    row_pass<Variant::general, 4>};

inline Kernel first_kernel(const Layout& layout) {
  const int type = layout.network.fp16 ? 1 : 0;
  if (layout.tiling.form != Form::tiled) return resident_kernels[(layout.only_relu ? 2 : 0) + type];
  return layout.only_relu ? relu_row_passes[type] : row_passes[layout.tiling.row_tiles / 2];
}

inline Launch first_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  // The kernel gathers its rows before it waits for the previous kernel. So it can't start early if
  // that one stores the chunk's source or the inputs, or if the gather writes to the workspace.
  return {first_kernel(layout),
          {.grid = dim3(step.blocks, members),
           .block = dim3(tiling.form == Form::tiled ? tiling.warps * lanes : resident_threads),
           .shared_bytes = static_cast<unsigned>(layout.shared_bytes),
           .cluster = static_cast<unsigned>(tiling.cluster),
           .starts_early = step.index > 0 && !layout.network.planar_inputs && !tiling.spills &&
                           tiling.form != Form::persistent},
          step};
}

inline Launch second_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  if (tiling.form == Form::resident)
    return {resident_update, {dim3(step.resident.slots, members), max_warps * lanes}, step};
  if (tiling.splits == 1) {
    return {grouped_weight_pass,
            {.grid = dim3(layout.groups.size(), members),
             .block = max_warps * lanes,
             .shared_bytes = TileGroup::max_columns * sizeof(SharedColumn)},
            step};
  }
  const unsigned warps = std::max(tiling.splits, 4);
  return {step.fp16 ? weight_pass<true> : weight_pass<false>,
          {.grid = dim3(divide_up(step.tiled.tile_count * tiling.splits, warps), members),
           .block = warps * lanes,
           .shared_bytes = warps * 2 * tile_bytes},
          step};
}

/// Lists the launches that train on so many rows, from the chunk's step `index` on. `step` has what
/// all steps have in common.
inline std::vector<Launch> launches_for(const Layout& layout, StepArguments step, unsigned members,
                                        Index index, Index rows) {
  const Tiling& tiling = layout.tiling;
  const Index batch_size = layout.network.batch_size;
  const bool persistent = tiling.form == Form::persistent;
  std::vector<Launch> launches;
  for (step.index = static_cast<int>(index); rows > 0; rows -= step.rows_left, ++step.index) {
    step.first = step.index * batch_size;
    step.rows = static_cast<int>(std::min(batch_size, rows));
    step.rows_left = persistent ? static_cast<int>(rows) : step.rows;
    const int clusters = persistent ? 1 : divide_up(tiles_for(step.rows), tiling.row_tiles);
    step.blocks = tiling.form == Form::resident ? tiling.blocks : clusters * tiling.cluster;
    launches.push_back(first_launch(layout, step, members));
    if (!persistent) launches.push_back(second_launch(layout, step, members));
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
