#pragma once

// A warp's task in a layer norm's stage of the row pass, which needs whole rows. The values come
// from memory, so a row can be spread over many lanes, and each lane has little to do.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/tiled/block.cuh"
#include "kernels/src/formulas/row_normalize.hpp"

namespace matchstick::detail::fused {

/// Half of a warp, which goes along a row of any length.
struct HalfWarp {
  int columns;

  template <class Visit>
  MATCHSTICK_DEVICE void each(const Visit& visit) const {
#pragma unroll 4
    for (int i = lane_index() % tile_side; i < columns; i += tile_side) visit(i);
  }

  template <class Term>
  MATCHSTICK_DEVICE float sum(const Term& term) const {
    float total = 0;
    each([&](int i) { total += term(i); });
    return LaneGroup<1, tile_side - 1>{1}.sum([&](int /*slot*/) { return total; });
  }
};

/// Runs a layer norm's normalization, forward or backward.
template <class Block>
MATCHSTICK_DEVICE void normalize_task(const Block& block, const Stage& stage, const Task& task) {
  const HalfWarp group{stage.width};
  block.wait(block.end_of(task.stage - 1));
#pragma unroll 1
  for (int row = 2 * task.tile + lane_index() / tile_side; row < Block::rows;
       row += 2 * task.tiles) {
    const auto row_of = [&](Place place) {
      float* first = block.element(place, row, lane_index() % tile_side);
      const Index step = block.element(place, row, tile_side) - block.element(place, row, 0);
      return [=](unsigned column) -> float& { return first[column / tile_side * step]; };
    };
    const auto values = row_of(stage.values);
    const auto normalized = row_of(stage.second);
    float& scale = reinterpret_cast<float*>(block.shared + stage.third * lanes)[row];
    if (stage.kind == Stage::Kind::normalize_backward) {
      row_normalization_backward(group, scale, normalized, values,
                                 [&](int i, float gradient) { values(i) = gradient; });
      continue;
    }
    const RowNormalization<float> normalize = row_normalization(group, values, stage.epsilon);
    HalfWarp{round_up(stage.width, tile_side)}.each(
        [&](int i) { normalized(i) = i < stage.width ? normalize(values(i)) : 0; });
    if (lane_index() % tile_side == 0) scale = normalize.scale;
  }
  block.end_of(task.stage).arrive();
}

}  // namespace matchstick::detail::fused
