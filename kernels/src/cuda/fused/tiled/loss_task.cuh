#pragma once

// A warp's task in the row pass's loss. It takes a few rows from the last product's sums to the
// loss and back, all in float32.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/tiled/block.cuh"

namespace matchstick::detail::fused {

/// Adds up `count` terms, which lie `step` apart.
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

/// A lane's part of a row of up to `Width` outputs. It is one or two *quads* of four adjacent
/// features.
template <int Width, class Block>
struct LossRow {
  static constexpr int row_lanes = lanes_for_loss(Width);
  static constexpr int quad_step = 4 * row_lanes;
  static constexpr int quads = Width / quad_step;
  using Values = RowValues<4 * quads>;

  const Block& block;
  const Stage& stage;
  unsigned row;
  int first = lane_index() % row_lanes * 4;  ///< The lane's first feature.

  MATCHSTICK_DEVICE LaneGroup<4 * quads, row_lanes - 1> group() const {
    const int left = stage.width - first;
    return {quads > 1 && left > quad_step ? 4 + left - quad_step : min(left, 4)};
  }

  /// Reads a matrix in which each tile is `terms` tiles that add up.
  MATCHSTICK_DEVICE Values read(Place place, int terms = 1) const {
    Values values{};
    each_quad([&](int q, int column) {
      const int earlier_terms = column / tile_side * (terms - 1);
      const float* from =
          block.template element<(quads > 1)>(place, row, column + earlier_terms * tile_side);
      const float4 quad =
          sum_of_terms(reinterpret_cast<const float4*>(from), terms, 2 * Block::row_tiles * lanes);
      memcpy(values.values + 4 * q, &quad, sizeof quad);
    });
    return values;
  }

  /// Returns the address of the lane's first feature in the next product's operand.
  MATCHSTICK_DEVICE std::uint32_t operand_address() const {
    const Tile* share = block.template at<false>(stage.output, first / tile_side, row / tile_side);
    return shared_address(share - lane_index()) +
           sizeof(std::uint16_t) * element_index(row % tile_side, position_of(first % tile_side));
  }

  MATCHSTICK_DEVICE void publish(std::uint32_t address, const Values& gradient) const {
    each_quad([&](int q, int /*column*/) {
      const int tiles = q * quad_step / tile_side * Block::row_tiles;
      auto* words = shared_pointer<std::uint32_t>(address + tiles * tile_bytes);
      repeat<2>([&](int j) { words[2 * j] = rounded_pair(gradient, 2 * q + j); });
    });
  }

  MATCHSTICK_DEVICE void save(const Values& gradient) const {
    each_quad([&](int q, int column) {
      auto* saved =
          reinterpret_cast<std::uint16_t*>(block.saved_column(stage.saved + column / tile_side) +
                                           row / tile_side * lanes - lane_index());
      repeat<4>([&](int i) {
        saved[element_index(position_of(column % tile_side + i), row % tile_side)] =
            static_cast<std::uint16_t>(rounded_pair(gradient, 2 * q + i / 2) >> i % 2 * 16);
      });
    });
  }

  /// Calls `visit(q, column)` for each quad that lies in one of the outputs' tiles.
  template <class Visit>
  MATCHSTICK_DEVICE void each_quad(const Visit& visit) const {
    repeat<quads>([&](int q) {
      const int column = first + q * quad_step;
      if (quads == 1 || column < round_up(stage.width, tile_side)) visit(q, column);
    });
  }

  MATCHSTICK_DEVICE std::uint32_t rounded_pair(const Values& values, int pair) const {
    return round_pair(block.operands.fp16, values(2 * pair), values(2 * pair + 1));
  }
};

/// Whatever doesn't need the outputs is done before the wait for them.
template <int Width, class Block>
MATCHSTICK_DEVICE void loss_task(const Block& block, const Stage& stage, const Task& task) {
  using Row = LossRow<Width, Block>;
  constexpr int rows_at_once = lanes / Row::row_lanes;
  const DeviceMember& member = shared_member();
  wait_for_previous_kernel();
  const StepScale scale = StepScale::of(block.operands, member, block.step_number, block.step.rows);
  block.wait(block.end_of(0));
  float peak = 0;
  int first_row = task.tile * rows_at_once;
#pragma unroll 1
  for (bool is_last = false; !is_last;) {
    const Row part{block, stage, static_cast<unsigned>(first_row + lane_index() / Row::row_lanes)};
    first_row += task.tiles * rows_at_once;
    is_last = first_row >= Block::rows;
    const auto group = part.group();
    const auto targets = part.read(stage.second);
    const float weight = block.row_weights()[part.row];
    const MemberLoss formula = member.loss;
    float factor = scale.factor();
    std::uint32_t operand = part.operand_address();
    materialize(factor, operand);
    block.wait(block.end_of(task.stage - 1));

    auto result = row_loss(formula, Block::general && block.step.softmax, group,
                           part.read(stage.values, stage.splits), targets, weight);
    if (Block::general && stage.third != nowhere) {
      const auto derivatives = part.read(stage.third);
      result.gradient = group.keep(
          [&](int i) { return i < group.filled ? result.gradient(i) * derivatives(i) : 0; });
    }
    const auto scaled = group.keep([&](int i) { return factor * result.gradient(i); });
    part.publish(operand, scaled);
    if (is_last) block.end_of(task.stage).arrive();
    if (stage.saved < 0) continue;

    part.save(scaled);
    repeat<4 * Row::quads>([&](int i) { peak = fmaxf(peak, fabsf(result.gradient(i))); });
    if (part.first == 0)
      add_in_background(member.losses + block.row_tile * tile_side + part.row, result.loss);
    __syncwarp();
  }
  if (stage.saved >= 0) scale.report(member, block.step_number, peak);
}

}  // namespace matchstick::detail::fused
