#pragma once

// The loss, on outputs that are still in registers.

#include "kernels/src/cuda/fused/element_steps.cuh"

namespace matchstick::detail::fused {

struct Strip {
  float values[8];
  MATCHSTICK_DEVICE float operator()(int slot) const { return values[slot]; }
};

/// The team of a row: two lanes in each of the block's first warps, one for each tile of outputs.
/// A column is a slot of the lane's strip.
struct StripTeam {
  int filled;  ///< slots that are not padding
  int warps;

  template <class Term>
  MATCHSTICK_DEVICE Strip keep(const Term& term) const {
    Strip strip;
#pragma unroll
    for (int slot = 0; slot < 8; ++slot) strip.values[slot] = term(slot);
    return strip;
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
  MATCHSTICK_DEVICE float reduce(float identity, const Strip& terms, const Combine& combine) const {
    const Strip t = keep([&](int slot) { return slot < filled ? terms(slot) : identity; });
    float value = combine(combine(combine(t(0), t(1)), combine(t(2), t(3))),
                          combine(combine(t(4), t(5)), combine(t(6), t(7))));
    value = combine(value, __shfl_xor_sync(all_lanes, value, 2));
    if (warps == 1) return value;

    float* of_warps = exchange() + lane_index();
    sync_some(1, warps * lanes);
    exchange()[threadIdx.x] = value;
    sync_some(1, warps * lanes);
    value = identity;
#pragma unroll 1
    for (int warp = 0; warp < warps; ++warp) value = combine(value, of_warps[warp * lanes]);
    return value;
  }

  MATCHSTICK_DEVICE static float* exchange() {
    __shared__ float values[most_warps * lanes];
    return values;
  }
};

struct OutputDeltas {
  Tile deltas;  ///< the mean loss's gradient at the last dense layer's output
  float loss;   ///< the strip's row's, in one of its two lanes
};

/// From the last product's sums to the loss and back, all in float32.
MATCHSTICK_DEVICE OutputDeltas take_loss(Values sums, const Targets& targets, const Step& step,
                                         const Tables& tables, const Stage& stage, TilePlace place,
                                         int warps) {
  const Values slopes = apply_steps(sums, tables, stage, place);
  trade_halves(sums.at);
  const int first = place.tile * tile_side + strip_feature();
  const StripTeam team{stage.width - first, warps};
  Strip outputs = same_bits<Strip>(sums);
  if (step.softmax) {
    const auto softmax = row_softmax(team, outputs);
    outputs = team.keep([&](int slot) { return softmax.probability(slot); });
  }

  const ClassTargets<float, int> one_hot(__float_as_int(targets.values[0]), stage.width);
  const Strip wanted = team.keep(
      [&](int slot) { return step.classes ? one_hot(first + slot) : targets.values[slot]; });
  float row_loss = 0;
  Strip gradient;
  tables.member().loss(team, outputs, wanted, [&](float loss, const auto& slope) {
    row_loss = loss;
    gradient = team.keep(slope);
  });
  if (step.softmax) gradient = team.keep(row_softmax_derivative(team, outputs, gradient));

  const float scale = targets.weight / static_cast<float>(step.rows);
  Values deltas = same_bits<Values>(
      team.keep([&](int slot) { return slot < team.filled ? scale * gradient(slot) : 0; }));
  trade_halves(deltas.at);
  each_value([&](int h, int i) { deltas.at[h][i] *= slopes.at[h][i]; });
  return {rounded(deltas), strip_feature() == 0 ? targets.weight * row_loss : 0};
}

}  // namespace matchstick::detail::fused
