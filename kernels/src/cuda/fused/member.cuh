#pragma once

// What the kernels of every form know of their member.

#include "kernels/src/cuda/fused/planning/tables.hpp"
#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

/// All threads of the block copy a table, and then synchronize.
MATCHSTICK_DEVICE void copy_as_block(void* to, const void* from, unsigned bytes) {
  for (unsigned i = threadIdx.x; i < bytes / sizeof(uint4); i += blockDim.x) {
    static_cast<uint4*>(to)[i] = static_cast<const uint4*>(from)[i];
  }
}

/// The block's copy of its member. It is raw memory, since a __shared__ variable may have no
/// constructor.
MATCHSTICK_DEVICE DeviceMember& shared_member() {
  __shared__ uint4 words[sizeof(DeviceMember) / sizeof(uint4)];
  return reinterpret_cast<DeviceMember&>(words);
}

/// All threads call this, and then synchronize. A block has at least two warps.
MATCHSTICK_DEVICE void load_member(const StepArguments& step) {
  constexpr unsigned words = sizeof(DeviceMember) / sizeof(uint4);
  static_assert(words <= 2 * lanes);
  const uint4 word = __ldg(reinterpret_cast<const uint4*>(step.members + blockIdx.y) +
                           min(threadIdx.x, words - 1));
  if (threadIdx.x < words) reinterpret_cast<uint4*>(&shared_member())[threadIdx.x] = word;
}

/// How one step scales its gradients. In bf16 they are those of the mean loss throughout.
struct StepScale {
  bool fp16;
  LossScale scale;
  float rows;

  /// Reads the peak from global memory, once the step before has ended.
  MATCHSTICK_DEVICE static StepScale of(Operands operands, const DeviceMember& member,
                                        std::uint32_t step, int rows) {
    const float peak = operands.fp16 ? __ldcg(member.peaks->slots + step % 4) : 0;
    return {operands.fp16, LossScale(peak), static_cast<float>(rows)};
  }

  MATCHSTICK_DEVICE float factor() const { return fp16 ? scale.factor() : 1 / rows; }
  MATCHSTICK_DEVICE float inverse() const { return fp16 ? scale.inverse(rows) : 1; }

  /// Raises the next step's peak to the largest of a warp's values.
  MATCHSTICK_DEVICE void report(const DeviceMember& member, std::uint32_t step, float peak) const {
    if (!fp16) return;
    peak = max_of_warp(peak);
    if (lane_index() == 0 && peak > scale.decayed()) member.peaks->report(step, peak);
    __syncwarp();
  }
};

}  // namespace matchstick::detail::fused
