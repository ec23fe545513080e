#pragma once

// A block's copies of the tables in shared memory. All threads call `load`, and then synchronize.

#include <matchstick/kernels/random.hpp>

#include "kernels/src/cuda/fused/planning/tables.hpp"
#include "kernels/src/cuda/fused/tile.cuh"

namespace matchstick::detail::fused {

/// An array in raw memory, since a __shared__ variable may have no constructor.
template <class T, int Most>
class SharedArray {
 public:
  MATCHSTICK_DEVICE void load(const T* from, int count) {
    for (unsigned i = threadIdx.x; i < count * sizeof(T) / sizeof(uint4); i += blockDim.x) {
      words_[i] = reinterpret_cast<const uint4*>(from)[i];
    }
  }

  MATCHSTICK_DEVICE const T& operator[](int i) const {
    return reinterpret_cast<const T*>(words_)[i];
  }

 private:
  static_assert(sizeof(T) % sizeof(uint4) == 0);
  uint4 words_[Most * sizeof(T) / sizeof(uint4)];
};

class SharedMember {
 public:
  MATCHSTICK_DEVICE void load(const StepArguments& step) {
    member_.load(step.members + blockIdx.y, 1);
    if (threadIdx.x == blockDim.x - 1) state_ = step.states[step.index];
  }
  /// Advances the step number, which selects the dropout masks.
  MATCHSTICK_DEVICE void count_step() { ++state_.step; }

  MATCHSTICK_DEVICE const DeviceMember& member() const { return member_[0]; }
  MATCHSTICK_DEVICE const StepState& state() const { return state_; }

 private:
  SharedArray<DeviceMember, 1> member_;
  StepState state_;
};

/// Holds the member, and the stages of one block of a cluster.
class SharedTables : public SharedMember {
 public:
  MATCHSTICK_DEVICE void load(const StepArguments& step, int rank) {
    const int count = 2 * step.layers + 1;
    SharedMember::load(step);
    stages_.load(step.stages + rank * count, count);
  }

  MATCHSTICK_DEVICE const Stage& stage(int index) const { return stages_[index]; }

 private:
  SharedArray<Stage, max_stages> stages_;
};

}  // namespace matchstick::detail::fused
