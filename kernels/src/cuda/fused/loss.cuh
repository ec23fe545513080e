#pragma once

// Computes the loss and its gradient while the outputs are still in registers.

#include "kernels/src/cuda/fused/elementwise.cuh"

namespace matchstick::detail::fused {

struct RowSegment {
  float values[8];
  MATCHSTICK_DEVICE float operator()(int slot) const { return values[slot]; }
};

/// The threads that hold one row of outputs: two lanes in each of the first warps of the row's
/// tile, with one warp for each tile of outputs. The loss formulas see a slot of the lane's row
/// segment as a column.
struct SegmentGroup {
  int filled;  ///< The number of slots that are not padding.
  int warps;
  int warp;

  template <class Term>
  MATCHSTICK_DEVICE RowSegment keep(const Term& term) const {
    RowSegment segment;
#pragma unroll
    for (int slot = 0; slot < 8; ++slot) segment.values[slot] = term(slot);
    return segment;
  }

  template <class Term>
  MATCHSTICK_DEVICE float sum(const Term& term) const {
    return reduce(0, keep(term), [](float a, float b) { return a + b; });
  }

  template <class Term>
  MATCHSTICK_DEVICE float max(const Term& term) const {
    return reduce(-INFINITY, keep(term), [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  template <class Combine>
  MATCHSTICK_DEVICE float reduce(float identity, const RowSegment& terms,
                                 const Combine& combine) const {
    const RowSegment t = keep([&](int slot) { return slot < filled ? terms(slot) : identity; });
    float value = combine(combine(combine(t(0), t(1)), combine(t(2), t(3))),
                          combine(combine(t(4), t(5)), combine(t(6), t(7))));
    value = combine(value, __shfl_xor_sync(all_lanes, value, 2));
    return warps == 1 ? value : across_warps(identity, value, combine);
  }

  template <class Combine>
  MATCHSTICK_DEVICE float across_warps(float identity, float value, const Combine& combine) const {
    float* of_warps = exchange() + threadIdx.x - warp * lanes;
    __syncthreads();
    exchange()[threadIdx.x] = value;
    __syncthreads();
    value = identity;
#pragma unroll 1
    for (int i = 0; i < warps; ++i) value = combine(value, of_warps[i * lanes]);
    return value;
  }

  MATCHSTICK_DEVICE static float* exchange() {
    __shared__ float values[max_warps * lanes];
    return values;
  }
};

struct LossResult {
  Tile gradients;  ///< The gradient of the mean loss at the last dense layer's output.
  float loss;      ///< The row's loss in one of the row's two lanes, and 0 in the other.
};

/// Takes the last product's sums to the loss and back, all in float32. On the `FastPath`, one tile
/// of outputs goes straight to the loss, which saves ten branches and a tenth of a small step.
template <bool FastPath>
MATCHSTICK_DEVICE LossResult loss_and_gradient(FloatTile sums, const Targets& targets,
                                               const StepArguments& step,
                                               const SharedTables& tables, const Stage& stage,
                                               TilePosition position, int warps) {
  const bool has_softmax = !FastPath && step.softmax;
  const FloatTile derivatives =
      FastPath ? FloatTile{} : apply_elementwise(sums, tables, stage, position);
  exchange_halves(sums.at);
  const int first = position.tile * tile_side + segment_feature();
  const SegmentGroup group{stage.width - first, FastPath ? 1 : warps, position.tile};
  RowSegment outputs = bit_cast<RowSegment>(sums);
  if (has_softmax) {
    const auto softmax = row_softmax(group, outputs);
    outputs = group.keep([&](int slot) { return softmax.probability(slot); });
  }

  float row_loss = 0;
  RowSegment gradient;
  tables.member().loss(group, outputs, bit_cast<RowSegment>(targets.values),
                       [&](float loss, const auto& derivative) {
                         row_loss = loss;
                         gradient = group.keep(derivative);
                       });
  if (has_softmax) gradient = group.keep(row_softmax_derivative(group, outputs, gradient));

  const float scale = targets.weight / static_cast<float>(step.rows);
  FloatTile gradients = bit_cast<FloatTile>(
      group.keep([&](int slot) { return slot < group.filled ? scale * gradient(slot) : 0; }));
  exchange_halves(gradients.at);
  if constexpr (!FastPath)
    each_value([&](int h, int i) { gradients.at[h][i] *= derivatives.at[h][i]; });
  return {rounded(gradients), segment_feature() == 0 ? targets.weight * row_loss : 0};
}

}  // namespace matchstick::detail::fused
