#pragma once

// How a warp reads its rows of the batch. None of this depends on the weights, so it overlaps the
// previous step.

#include "kernels/src/cuda/fused/shared_tables.cuh"

namespace matchstick::detail::fused {

/// The targets of a lane's row segment, and the weight of its row.
struct Targets {
  float values[8];  ///< Until `expand_class`, the first value may hold the bits of a class.
  float weight;     ///< It is 0 past the end of the batch.

  /// Turns a class into one-hot targets. This waits for the loads, so callers put it off until the
  /// wait is free.
  MATCHSTICK_DEVICE void expand_class(const StepArguments& step, int width, int tile) {
    if (!step.classes) return;
    const ClassTargets<float, int> one_hot(__float_as_int(values[0]), width);
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = one_hot(tile * tile_side + segment_feature() + i);
  }
};

/// The indices in the source of a lane's two rows of a tile. Rows past the end of the batch are
/// those of the next batch, or repeat the last row, and have a weight of 0.
class TileRows {
 public:
  TileRows() = default;
  MATCHSTICK_DEVICE TileRows(const StepArguments& step, const RowSource& source, int first_row) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int row = first_row + lane_index() / 4 + 8 * h;
      const Index position = step.first + min(row, step.rows_left - 1);
      rows_[h] = source.order != nullptr ? source.order[blockIdx.y * source.order_pitch + position]
                                         : static_cast<int>(position);
    }
  }

  /// Loads `Count` tiles of inputs, starting at `tile`, with zeros past the last input.
  template <int Count>
  MATCHSTICK_DEVICE void load_inputs(FloatTile* tiles, const RowSource& source, int width,
                                     int tile) const {
    const int first = tile * tile_side + lane_index() % 4 * 4;
    const int left = width - first;
    const float* from[2] = {source.inputs + Index{rows_[0]} * width + first,
                            source.inputs + Index{rows_[1]} * width + first};
    materialize(from[0], from[1]);
    const auto each_vector = [&](const auto& load) {
#pragma unroll
      for (int i = 0; i < 2 * Count; ++i)
        load(tiles[i / 2].at[i % 2], from[i % 2], i / 2 * tile_side);
    };
    if (width % 4 == 0) {
      each_vector([&](float(&to)[4], const float* row, int at) {
        as_float4(to) = at < left ? __ldg(reinterpret_cast<const float4*>(row + at)) : float4{};
      });
    } else {
      each_vector([&](float(&to)[4], const float* row, int at) {
#pragma unroll
        for (int i = 0; i < 4; ++i) to[i] = at + i < left ? __ldg(row + at + i) : 0;
      });
    }
  }

  MATCHSTICK_DEVICE Targets targets(const StepArguments& step, const RowSource& source, int width,
                                    int row_tile, int tile) const {
    const int first = step.classes ? 0 : tile * tile_side + segment_feature();
    const int columns = step.classes ? 1 : width;
    const float* from =
        static_cast<const float*>(source.targets) + segment_source_row() * columns + first;
    int left = columns - first;
    materialize(from, left);
    Targets targets{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i < left) targets.values[i] = __ldg(from + i);
    }
    if (row_tile * tile_side + segment_row() < step.rows) {
      targets.weight = source.weights != nullptr ? __ldg(source.weights + segment_source_row()) : 1;
    }
    return targets;
  }

  /// Prefetches rows of up to 64 inputs, and their targets, into the L2 cache.
  MATCHSTICK_DEVICE void prefetch_from(const StepArguments& step, const RowSource& source,
                                       int inputs, int outputs) const {
    prefetch(source.inputs + segment_source_row() * inputs +
             min(segment_feature() * 4, inputs - 1));
    prefetch(static_cast<const float*>(source.targets) +
             segment_source_row() * (step.classes ? 1 : outputs));
  }

 private:
  MATCHSTICK_DEVICE Index segment_source_row() const {
    return lane_index() % 2 == 1 ? rows_[1] : rows_[0];
  }

  int rows_[2];
};

}  // namespace matchstick::detail::fused
