#pragma once

// How a block learns its network, and a warp reads its rows of the batch. None of it depends on the
// weights, so it runs while the step before is still being trained.

#include <matchstick/kernels/random.hpp>

#include "kernels/src/cuda/fused/tile.cuh"
#include "kernels/src/fused/tables.hpp"

namespace matchstick::detail::fused {

/// A block's copy of the tables, for shared memory.
class Tables {
 public:
  /// All threads call it, and then meet at a barrier.
  MATCHSTICK_DEVICE void load(const Step& step, int rank) {
    const int stages = 2 * step.layers + 1;
    const Member* member = step.members + blockIdx.y;
    copy(member_, member, 1);
    copy(stages_, step.stages + rank * stages, stages);
    if (threadIdx.x == blockDim.x - 1) step_number_ = member->states[step.index].step;
  }

  MATCHSTICK_DEVICE const Member& member() const {
    return *reinterpret_cast<const Member*>(member_);
  }
  MATCHSTICK_DEVICE const Stage& stage(int index) const {
    return reinterpret_cast<const Stage*>(stages_)[index];
  }
  MATCHSTICK_DEVICE RandomKey key(std::uint32_t sequence) const {
    return {member().seed, sequence, &step_number_};
  }

 private:
  template <class T>
  MATCHSTICK_DEVICE static void copy(uint4* to, const T* from, int count) {
    for (unsigned i = threadIdx.x; i < count * sizeof(T) / sizeof(uint4); i += blockDim.x) {
      to[i] = reinterpret_cast<const uint4*>(from)[i];
    }
  }

  uint4 member_[sizeof(Member) / sizeof(uint4)];
  uint4 stages_[most_stages * sizeof(Stage) / sizeof(uint4)];
  std::uint32_t step_number_;
};

/// What the loss needs to know of a lane's strip.
struct Targets {
  float values[8];  ///< or, in the first, the bits of a class
  float weight;     ///< 0 past the end of the batch
};

/// A lane's two rows of a tile, as rows of the source. Past the end of the batch they repeat its
/// last row, with a weight of 0.
class TileRows {
 public:
  MATCHSTICK_DEVICE TileRows(const Step& step, const Source& source, int row_tile) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int row = row_tile * tile_side + lane_index() / 4 + 8 * h;
      const Index position = step.first + min(row, step.rows - 1);
      rows_[h] = source.order != nullptr ? source.order[blockIdx.y * source.order_pitch + position]
                                         : static_cast<int>(position);
    }
  }

  /// Zeros past the last input.
  MATCHSTICK_DEVICE Values inputs(const Source& source, int width, int tile) const {
    const int first = tile * tile_side + lane_index() % 4 * 4;
    Values v{};
    if (width % 4 == 0) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const float* from = source.inputs + Index{rows_[h]} * width + first;
        if (first < width) as_float4(v.at[h]) = __ldg(reinterpret_cast<const float4*>(from));
      }
    } else {
      each_value([&](int h, int i) {
        const float* from = source.inputs + Index{rows_[h]} * width + first + i;
        if (first + i < width) v.at[h][i] = __ldg(from);
      });
    }
    return v;
  }

  MATCHSTICK_DEVICE Targets targets(const Step& step, const Source& source, int width, int row_tile,
                                    int tile) const {
    const int first = step.classes ? 0 : tile * tile_side + strip_feature();
    const int columns = step.classes ? 1 : width;
    const float* from = static_cast<const float*>(source.targets) + strip() * columns + first;
    Targets targets{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (first + i < columns) targets.values[i] = __ldg(from + i);
    }
    if (row_tile * tile_side + strip_row() < step.rows) {
      targets.weight = source.weights != nullptr ? __ldg(source.weights + strip()) : 1;
    }
    return targets;
  }

  /// Brings rows of up to 64 inputs, and their targets, into the L2 cache.
  MATCHSTICK_DEVICE void prefetch_from(const Step& step, const Source& source, int inputs,
                                       int outputs) const {
    prefetch(source.inputs + strip() * inputs + min(strip_feature() * 4, inputs - 1));
    prefetch(static_cast<const float*>(source.targets) + strip() * (step.classes ? 1 : outputs));
  }

 private:
  MATCHSTICK_DEVICE Index strip() const { return lane_index() % 2 == 1 ? rows_[1] : rows_[0]; }

  int rows_[2];
};

}  // namespace matchstick::detail::fused
