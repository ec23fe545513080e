#pragma once

// How the warps of a cluster that trains for a whole chunk agree on the loss scale's next peak.

#include "kernels/src/cuda/fused/member.cuh"
#include "kernels/src/cuda/fused/tiles/barriers.cuh"

namespace matchstick::detail::fused {

/// The first `Warps` of each block take part, and a cluster has at most `MostBlocks`.
template <int Warps, int MostBlocks>
struct PeakExchange {
  int blocks;

  /// Returns how much each block receives at the barrier.
  MATCHSTICK_DEVICE int bytes() const { return blocks * Warps * int{sizeof(float)}; }

  /// Gives the largest of a warp's peaks to every block. A lone block doesn't use the barrier.
  MATCHSTICK_DEVICE void send(Barrier barrier, float peak) const {
    peak = max_of_warp(peak);
    float* own = peaks() + blockIdx.x * Warps + warp_index();
    if (blocks == 1 && lane_index() == 0) *own = peak;
    if (blocks > 1 && lane_index() < blocks)
      barrier.send(lane_index(), shared_address(own), __float_as_uint(peak));
    __syncwarp();
  }

  /// Returns the largest of the cluster's peaks, once all have come.
  MATCHSTICK_DEVICE float largest() const {
    float peak = 0;
    repeat<MostBlocks * Warps / lanes>([&](int i) {
      if (const int at = i * lanes + lane_index(); at < blocks * Warps)
        peak = fmaxf(peak, peaks()[at]);
    });
    return fminf(max_of_warp(peak), max_peak);
  }

 private:
  static_assert(MostBlocks * Warps % lanes == 0);

  MATCHSTICK_DEVICE static float* peaks() {
    __shared__ float values[MostBlocks * Warps];
    return values;
  }
};

}  // namespace matchstick::detail::fused
