#pragma once

// How a warp reads its rows of the batch. None of it depends on the weights, so it runs while the
// step before is still being trained.

#include "kernels/src/cuda/fused/shared_tables.cuh"

namespace matchstick::detail::fused {

/// What the loss needs to know of a lane's strip.
struct Targets {
  float values[8];  ///< until `spell_out`, the first may be the bits of a class
  float weight;     ///< 0 past the end of the batch

  /// It waits for the loads, so it comes as late as is free.
  MATCHSTICK_DEVICE void spell_out(const Step& step, int width, int tile) {
    if (!step.classes) return;
    const ClassTargets<float, int> one_hot(__float_as_int(values[0]), width);
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = one_hot(tile * tile_side + strip_feature() + i);
  }
};

/// A lane's two rows of a tile, as rows of the source. Past the end of the batch they are the next
/// batch's, or repeat the last row, with a weight of 0.
class TileRows {
 public:
  TileRows() = default;
  MATCHSTICK_DEVICE TileRows(const Step& step, const Source& source, int first_row) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int row = first_row + lane_index() / 4 + 8 * h;
      const Index position = step.first + min(row, step.rows_left - 1);
      rows_[h] = source.order != nullptr ? source.order[blockIdx.y * source.order_pitch + position]
                                         : static_cast<int>(position);
    }
  }

  /// `Count` tiles of inputs from `tile` on, with zeros past the last input.
  template <int Count>
  MATCHSTICK_DEVICE void load_inputs(Values* tiles, const Source& source, int width,
                                     int tile) const {
    const int first = tile * tile_side + lane_index() % 4 * 4;
    const int left = width - first;
    const float* from[2] = {source.inputs + Index{rows_[0]} * width + first,
                            source.inputs + Index{rows_[1]} * width + first};
    settle(from[0], from[1]);
    const auto each_quad = [&](const auto& load) {
#pragma unroll
      for (int i = 0; i < 2 * Count; ++i)
        load(tiles[i / 2].at[i % 2], from[i % 2], i / 2 * tile_side);
    };
    if (width % 4 == 0) {
      each_quad([&](float(&to)[4], const float* row, int at) {
        as_float4(to) = at < left ? __ldg(reinterpret_cast<const float4*>(row + at)) : float4{};
      });
    } else {
      each_quad([&](float(&to)[4], const float* row, int at) {
#pragma unroll
        for (int i = 0; i < 4; ++i) to[i] = at + i < left ? __ldg(row + at + i) : 0;
      });
    }
  }

  MATCHSTICK_DEVICE Targets targets(const Step& step, const Source& source, int width, int row_tile,
                                    int tile) const {
    const int first = step.classes ? 0 : tile * tile_side + strip_feature();
    const int columns = step.classes ? 1 : width;
    const float* from = static_cast<const float*>(source.targets) + strip() * columns + first;
    int left = columns - first;
    settle(from, left);
    Targets targets{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i < left) targets.values[i] = __ldg(from + i);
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
