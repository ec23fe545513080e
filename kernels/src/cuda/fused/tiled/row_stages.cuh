#pragma once

// The stages of the row pass that need whole rows: the loss and the layer norms. Their values come
// from memory, so a row can be spread over many lanes, and each lane has little to do.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/tiled/block.cuh"
#include "kernels/src/formulas/row_normalize.hpp"

namespace matchstick::detail::fused {

/// Adds up the four features at `first` in each of `count` terms, which lie `step` apart.
MATCHSTICK_DEVICE float4 sum_of_terms(const float4* first, int count, int step) {
  float4 sum{};
#pragma unroll 1
  do {
    const auto at = [&](int i) { return i == 0 || i < count ? first[i * step] : float4{}; };
    sum = sum + ((at(0) + at(1)) + (at(2) + at(3)));
    first += 4 * step;
  } while ((count -= 4) > 0);
  return sum;
}

/// Takes the last product's sums to the loss and back, all in float32, for up to `Width` outputs.
/// Each lane of a row has one or two *quads* of four adjacent features.
template <int Width, class Block>
MATCHSTICK_DEVICE void loss_task(const Block& block, const Stage& stage, const Task& task) {
  constexpr int row_lanes = lanes_for_loss(Width);
  constexpr int quad_step = 4 * row_lanes;
  constexpr int quads = Width / quad_step;
  constexpr int rows_at_once = lanes / row_lanes;
  const int first = lane_index() % row_lanes * 4;
  const int left = stage.width - first;
  const LaneGroup<4 * quads, row_lanes - 1> group{
      quads > 1 && left > quad_step ? 4 + left - quad_step : min(left, 4)};
  const auto each_quad = [&](const auto& visit) {
    repeat<quads>([&](int q) {
      const int column = first + q * quad_step;
      if (Width <= 2 * tile_side || column < round_up(stage.width, tile_side)) visit(q, column);
    });
  };
  wait_for_previous_kernel();
  const StepScale scale =
      StepScale::of(block.operands, shared_member(), block.step_number, block.step.rows);
  block.wait(block.end_of(0));
  float peak = 0;
  int first_row = task.tile * rows_at_once;
#pragma unroll 1
  for (bool is_last = false; !is_last;) {
    const unsigned row = first_row + lane_index() / row_lanes;
    is_last = (first_row += task.tiles * rows_at_once) >= Block::rows;
    const auto quad_at = [&](Place place, int column) {
      return reinterpret_cast<const float4*>(
          block.template element<(quads > 1)>(place, row, column));
    };
    const auto read = [&](const auto& quad_of) {
      RowValues<4 * quads> values{};
      each_quad([&](int q, int column) {
        const float4 quad = quad_of(column);
        memcpy(values.values + 4 * q, &quad, sizeof quad);
      });
      return values;
    };
    const auto targets = read([&](int column) { return *quad_at(stage.second, column); });
    const float weight = block.row_weights()[row];
    const MemberLoss formula = shared_member().loss;
    const int r = row / tile_side;
    float factor = scale.factor();
    std::uint32_t operand =
        shared_address(block.template at<false>(stage.output, first / tile_side, r) -
                       lane_index()) +
        sizeof(std::uint16_t) * element_index(row % tile_side, position_of(first % tile_side));
    materialize(factor, operand);
    block.wait(block.end_of(task.stage - 1));

    const auto outputs = read([&](int column) {
      const int earlier_terms = column / tile_side * (stage.splits - 1);
      return sum_of_terms(quad_at(stage.values, column + earlier_terms * tile_side), stage.splits,
                          2 * Block::row_tiles * lanes);
    });
    auto [gradient, loss] =
        row_loss(formula, Block::general && block.step.softmax, group, outputs, targets, weight);
    if (Block::general && stage.third != nowhere) {
      const auto derivatives = read([&](int column) { return *quad_at(stage.third, column); });
      gradient =
          group.keep([&](int i) { return i < group.filled ? gradient(i) * derivatives(i) : 0; });
    }
    std::uint32_t pairs[quads][2];
    each_quad([&](int q, int /*column*/) {
      repeat<2>([&](int j) {
        const float* pair = gradient.values + 4 * q + 2 * j;
        pairs[q][j] = round_pair(block.operands.fp16, factor * pair[0], factor * pair[1]);
        const int tiles = q * quad_step / tile_side * Block::row_tiles;
        shared_pointer<std::uint32_t>(operand + tiles * tile_bytes)[2 * j] = pairs[q][j];
      });
    });
    if (is_last) block.end_of(task.stage).arrive();
    if (stage.saved < 0) continue;

    each_quad([&](int q, int column) {
      auto* saved = reinterpret_cast<std::uint16_t*>(
          block.saved_column(stage.saved + column / tile_side) + r * lanes - lane_index());
      repeat<4>([&](int i) {
        saved[element_index(position_of(column % tile_side + i), row % tile_side)] =
            static_cast<std::uint16_t>(pairs[q][i / 2] >> i % 2 * 16);
      });
    });
    repeat<4 * quads>([&](int i) { peak = fmaxf(peak, fabsf(gradient(i))); });
    if (first == 0)
      add_in_background(shared_member().losses + block.row_tile * tile_side + row, loss);
    __syncwarp();
  }
  if (stage.saved >= 0) scale.report(shared_member(), block.step_number, peak);
}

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
