#pragma once

// How a warp reads its rows of the batch. None of this depends on the weights, so it overlaps the
// previous step.

#include "kernels/src/cuda/fused/member.cuh"

namespace matchstick::detail::fused {

/// The targets of a lane's row segment, and the weight of its row.
struct Targets {
  float values[8];  ///< Until `expand_class`, the first value may hold the bits of a class.
  float weight;

  /// Turns a class into one-hot targets. This waits for the loads, so callers put it off until the
  /// wait is free.
  MATCHSTICK_DEVICE void expand_class(const StepArguments& step, int width, int tile) {
    if (!step.classes) return;
    const ClassTargets<float, int> one_hot(__float_as_int(values[0]), width);
    repeat<8>([&](int i) { values[i] = one_hot(tile * tile_side + segment_feature() + i); });
  }
};

/// The indices in the source of a lane's two rows of a tile.
struct TileRows {
  int at[2];
};

/// Calls `visit(values, k, h)` for the lane's two rows in each of the first `count` tiles.
template <int Most, class Visit>
MATCHSTICK_DEVICE void each_half(FloatTile (&tiles)[Most], int count, const Visit& visit) {
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    if (k > 0 && k >= count) break;
    repeat<2>([&](int h) { visit(tiles[k].at[h], k, h); });
  }
}

/// Starts to load some tiles of a lane's two rows, and leaves their padding alone.
template <int Most>
MATCHSTICK_DEVICE void load_row_tiles(FloatTile (&tiles)[Most], const float* const (&rows)[2],
                                      int width, Span span) {
  const int first = span.first * tile_side + lane_index() % 4 * 4;
  const int left = width - first;
  const float* from[2] = {rows[0] + first, rows[1] + first};
  if (width % 4 == 0) {
    each_half(tiles, span.count, [&](float(&to)[4], int k, int h) {
      load_if(k * tile_side < left, to, from[h] + k * tile_side);
    });
  } else {
    each_half(tiles, span.count, [&](float(&to)[4], int k, int h) {
      repeat<4>(
          [&](int i) { load_if(k * tile_side + i < left, to[i], from[h] + k * tile_side + i); });
    });
  }
}

/// Returns the first row of the last tile.
MATCHSTICK_DEVICE int last_row_tile(const PlanarInputs& planar) {
  return static_cast<int>(planar.pitch) - tile_side;
}

MATCHSTICK_DEVICE Index planar_offset(const PlanarInputs& planar, int feature, int row) {
  return feature * planar.pitch + row + lane_index() % 4 * 2;
}

/// Writes one tile of `PlanarInputs::gradients`.
MATCHSTICK_DEVICE void store_input_gradient(const PlanarInputs& planar, const Tile& gradient,
                                            int row, int width, int tile) {
  const Tile by_feature = transposed(gradient);
  repeat<2>([&](int h) {
    const int feature = tile * tile_side + feature_at(lane_index() / 4 + 8 * h);
    auto* to = static_cast<std::uint16_t*>(planar.gradients) + planar_offset(planar, feature, row);
    if (feature >= width || row > last_row_tile(planar)) return;
    repeat<2>([&](int j) {
      *reinterpret_cast<std::uint32_t*>(to + 8 * j) = by_feature.words[h + 2 * j];
    });
  });
}

/// Its loads leave padding alone, so their destinations start as zeros.
class BatchReader {
 public:
  MATCHSTICK_DEVICE explicit BatchReader(const StepArguments& step)
      : BatchReader(step, *step.source) {}
  /// This takes a copy of the step's source, which may be quicker to read.
  MATCHSTICK_DEVICE BatchReader(const StepArguments& step, const RowSource& source)
      : step_(step), source_(source) {
    materialize(source_.order_pitch);  // Otherwise its load would wait for that of the order.
    if (source_.order != nullptr) source_.order += blockIdx.y * source_.order_pitch + step.first;
  }

  /// `first` counts from the kernel's first row. Rows past the end of the batch are those of the
  /// next batch, or repeat the last row.
  MATCHSTICK_DEVICE TileRows rows_from(int first) const {
    TileRows rows;
    repeat<2>([&](int h) {
      const int row = min(first + lane_index() / 4 + 8 * h, step_.rows_left - 1);
      float bits = __int_as_float(static_cast<int>(step_.first) + row);
      load_if(source_.order != nullptr, bits, source_.order + row);
      rows.at[h] = __float_as_int(bits);
    });
    return rows;
  }

  /// Starts to load the inputs' `span` of up to `Most` tiles. `row` is the first in the batch.
  /// `values_of` or `operand_of` must follow.
  template <int Most>
  MATCHSTICK_DEVICE void load_inputs(FloatTile (&tiles)[Most], const TileRows& rows, int row,
                                     int width, Span span) const {
    if (is_planar()) {
      each_half(tiles, span.count, [&](float(&to)[4], int k, int h) {
        const int feature = (span.first + k) * tile_side + feature_at(lane_index() / 4 + 8 * h);
        const auto* from =
            static_cast<const std::uint16_t*>(step_.planar.values) +
            planar_offset(step_.planar, feature, min(row, last_row_tile(step_.planar)));
        repeat<2>([&](int j) { load_if(feature < width, to[j], from + 8 * j); });
      });
      return;
    }
    load_row_tiles(
        tiles,
        {source_.inputs + Index{rows.at[0]} * width, source_.inputs + Index{rows.at[1]} * width},
        width, span);
  }

  /// Starts to bring the rows' inputs and targets to the L2 cache. A row has at most 64 inputs.
  MATCHSTICK_DEVICE void prefetch(const TileRows& rows, int inputs, int outputs) const {
    const Index row = lane_index() % 2 == 1 ? rows.at[1] : rows.at[0];
    if (lane_index() % 4 >= 2) {
      prefetch_to_l2(static_cast<const float*>(source_.targets) +
                     row * (step_.classes ? 1 : outputs));
    }
    if (!is_planar())
      prefetch_to_l2(source_.inputs + row * inputs + (lane_index() % 4 < 2 ? 0 : inputs - 1));
  }

  MATCHSTICK_DEVICE bool is_planar() const { return step_.planar.values != nullptr; }

  MATCHSTICK_DEVICE Tile operand_of(const FloatTile& loaded, Operands operands) const {
    return is_planar() ? from_planar(loaded) : operands.round(loaded);
  }
  MATCHSTICK_DEVICE FloatTile values_of(const FloatTile& loaded, Operands operands) const {
    return is_planar() ? operands.widen(from_planar(loaded)) : loaded;
  }

  /// Starts to load one tile of targets, and the rows' weights if they have any.
  MATCHSTICK_DEVICE void load_targets(Targets& targets, const TileRows& rows, int width,
                                      int tile) const {
    const Index row = lane_index() % 2 == 1 ? rows.at[1] : rows.at[0];
    const auto* all = static_cast<const float*>(source_.targets);
    if (step_.classes) {
      load_if(true, targets.values[0], all + row);
    } else {
      const int first = tile * tile_side + segment_feature();
      const float* from = all + row * width + first;
      repeat<8>([&](int i) { load_if(i < width - first, targets.values[i], from + i); });
    }
    targets.weight = 1;
    load_if(source_.weights != nullptr, targets.weight, source_.weights + row);
  }

 private:
  MATCHSTICK_DEVICE static Tile from_planar(const FloatTile& loaded) {
    Tile by_feature;
    repeat<4>([&](int i) { by_feature.words[i] = __float_as_uint(loaded.at[i % 2][i / 2]); });
    return transposed(by_feature);
  }

  const StepArguments& step_;
  RowSource source_;
};

}  // namespace matchstick::detail::fused
