#pragma once

// The loss, on outputs that are still in registers.

#include "kernels/src/cuda/fused/element_steps.cuh"

namespace matchstick::detail::fused {

struct Strip {
  float values[8];
  MATCHSTICK_DEVICE float operator()(int slot) const { return values[slot]; }
};

/// The team of a row: two lanes in each of its row tile's first warps, one for each tile of
/// outputs. A column is a slot of the lane's strip.
struct StripTeam {
  int filled;  ///< slots that are not padding
  int warps;
  int warp;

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

struct OutputDeltas {
  Tile deltas;  ///< the mean loss's gradient at the last dense layer's output
  float loss;   ///< the strip's row's, in one of its two lanes
};

/// From the last product's sums to the loss and back, all in float32. A `Plain` ending is one tile
/// that goes straight to the loss, which saves it ten branches and a tenth of a small step.
template <bool Plain>
MATCHSTICK_DEVICE OutputDeltas take_loss(Values sums, const Targets& targets, const Step& step,
                                         const Tables& tables, const Stage& stage, TilePlace place,
                                         int warps) {
  const bool has_softmax = !Plain && step.softmax;
  const Values slopes = Plain ? Values{} : apply_steps(sums, tables, stage, place);
  trade_halves(sums.at);
  const int first = place.tile * tile_side + strip_feature();
  const StripTeam team{stage.width - first, Plain ? 1 : warps, place.tile};
  Strip outputs = same_bits<Strip>(sums);
  if (has_softmax) {
    const auto softmax = row_softmax(team, outputs);
    outputs = team.keep([&](int slot) { return softmax.probability(slot); });
  }

  float row_loss = 0;
  Strip gradient;
  tables.member().loss(team, outputs, same_bits<Strip>(targets.values),
                       [&](float loss, const auto& slope) {
                         row_loss = loss;
                         gradient = team.keep(slope);
                       });
  if (has_softmax) gradient = team.keep(row_softmax_derivative(team, outputs, gradient));

  const float scale = targets.weight / static_cast<float>(step.rows);
  Values deltas = same_bits<Values>(
      team.keep([&](int slot) { return slot < team.filled ? scale * gradient(slot) : 0; }));
  trade_halves(deltas.at);
  if constexpr (!Plain) each_value([&](int h, int i) { deltas.at[h][i] *= slopes.at[h][i]; });
  return {rounded(deltas), strip_feature() == 0 ? targets.weight * row_loss : 0};
}

}  // namespace matchstick::detail::fused
