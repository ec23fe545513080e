#pragma once

// The stages of the row pass that need whole rows: the loss and the layer norms. Their values come
// from memory, so a row can be spread over many lanes, and each lane has little to do.

#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/tiled/block.cuh"
#include "kernels/src/formulas/row_normalize.hpp"

namespace matchstick::detail::fused {

/// Takes the last product's sums to the loss and back, all in float32. Each row has `Lanes` lanes,
/// and each of those up to `Slots` columns. The stage's barrier comes after the work that can be
/// done ahead of it.
template <int Slots, int Lanes, class Block>
MATCHSTICK_DEVICE void loss_stage(const Block& block, const Stage stage, const StepScale& scale) {
  const int first = lane_index() % Lanes;
  const LaneGroup<Slots, Lanes - 1> group{(stage.width - first + Lanes - 1) / Lanes};
  const auto exists = [&](int slot) {
    return Slots == 1 || first + slot * Lanes < round_up(stage.width, tile_side);
  };
  int row = (block.warp * lanes + lane_index()) / Lanes;
  const int rows_at_once = block.warps * (lanes / Lanes);
  if (block.warp * (lanes / Lanes) >= Block::rows) return sync_block();
  float peak = 0;
#pragma unroll 1
  for (int done = 0; done + block.warp * (lanes / Lanes) < Block::rows;
       done += rows_at_once, row += rows_at_once) {
    const auto read = [&](Place place, int slot) {
      return exists(slot) ? *block.template element<(Slots > 2)>(place, row, first + slot * Lanes)
                          : 0;
    };
    const RowValues<Slots> targets = group.keep([&](int slot) { return read(stage.second, slot); });
    float weight = block.row_weights()[row];
    const int position = position_of(first % tile_side);
    const int tile = first / tile_side;
    const int r = row / tile_side;
    const int term_step = 2 * (Block::rows / tile_side) * tile_bytes / sizeof(float);
    const float* terms = block.template element<false>(
        stage.values, row, first + tile * (stage.splits - 1) * tile_side);
    auto* operand = reinterpret_cast<std::uint16_t*>(
                        block.template at<false>(stage.output, tile, r) - lane_index()) +
                    element_index(row % tile_side, position);
    auto* saved = reinterpret_cast<std::uint16_t*>(block.saved_column(stage.saved + tile) +
                                                   r * lanes - lane_index()) +
                  element_index(position, row % tile_side);
    double* loss_sum = shared_member().losses + block.row_tile * tile_side + row;
    float factor = scale.factor();
    materialize(weight, saved, loss_sum, factor);
    if (done == 0) sync_block();

    constexpr int tiles_per_slot = Lanes / tile_side;
    const RowValues<Slots> outputs = group.keep([&](int slot) {
      if (!exists(slot)) return 0.0F;
      if (stage.splits == 1) return read(stage.values, slot);
      const float* term = terms + slot * tiles_per_slot * stage.splits * term_step;
      float sum = 0;
#pragma unroll 1
      for (int left = stage.splits; left > 0; left -= 4, term += 4 * term_step) {
        const auto at = [&](int i) { return i < left ? term[i * term_step] : 0; };
        sum += (at(0) + at(1)) + (at(2) + at(3));
      }
      return sum;
    });
    const RowResult<Slots> result =
        row_loss(shared_member().loss, Block::general && block.step.softmax, group, outputs,
                 targets, weight);
    repeat<Slots>([&](int slot) {
      if (!exists(slot)) return;
      float gradient = result.gradient(slot);
      if (Block::general && stage.third != nowhere && slot < group.filled)
        gradient *= read(stage.third, slot);
      peak = fmaxf(peak, fabsf(gradient));
      const auto bits =
          static_cast<std::uint16_t>(round_pair(block.operands.fp16, factor * gradient, 0));
      const int elements = slot * tiles_per_slot * tile_side * tile_side;
      operand[elements * (Block::rows / tile_side)] = bits;
      if (stage.saved >= 0) saved[Index{elements} * block.step.tiled.saved_pitch] = bits;
    });
    if (stage.saved >= 0 && first == 0) add_in_background(loss_sum, result.loss);
    if constexpr (Block::rows == tile_side && Lanes == tile_side) break;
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
MATCHSTICK_DEVICE void normalize_stage(const Block& block, const Stage stage) {
  const HalfWarp group{stage.width};
  sync_block();
#pragma unroll 1
  for (int row = 2 * block.warp + lane_index() / tile_side; row < Block::rows;
       row += 2 * block.warps) {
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
}

}  // namespace matchstick::detail::fused
