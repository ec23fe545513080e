#pragma once

// The planner of the sliced form.

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {

/// Says whether a cluster of this size can hold the network in the sliced form.
bool can_slice(const Network& network, int cluster);

/// Returns a sliced tiling if the GPU can run one and it is faster than the tiled form.
std::optional<Tiling> sliced_tiling(const Network& network, const GpuLimits& gpu, Index members);

/// Fills in a layout that has its network and its tiling.
void lay_out_sliced(Layout& layout);

}  // namespace matchstick::detail::fused
