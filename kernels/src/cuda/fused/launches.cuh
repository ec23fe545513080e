#pragma once

// Which kernels a chunk of steps launches, and how they become a CUDA graph.

#include <algorithm>
#include <vector>

#include "kernels/src/cuda/fused/forms.cuh"
#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail::fused {

/// Lists the launches that train on so many rows, from the chunk's step `index` on. `step` has what
/// all steps have in common.
inline std::vector<Launch> launches_for(const Layout& layout, StepArguments step, unsigned members,
                                        Index index, Index rows) {
  const Tiling& tiling = layout.tiling;
  const Index batch_size = layout.network.batch_size;
  const bool persistent = tiling.persistent || tiling.form == Form::sliced;
  std::vector<Launch> launches;
  for (step.index = static_cast<int>(index); rows > 0; rows -= step.rows_left, ++step.index) {
    step.first = step.index * batch_size;
    step.rows = static_cast<int>(std::min(batch_size, rows));
    step.rows_left = persistent ? static_cast<int>(rows) : step.rows;
    const auto of_form = tiling.form == Form::tiled    ? tiled_launches
                         : tiling.form == Form::sliced ? sliced_launches
                                                       : resident_launches;
    std::ranges::copy(of_form(layout, step, members), std::back_inserter(launches));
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
