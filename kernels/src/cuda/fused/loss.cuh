#pragma once

// Computes the loss of a row, and its gradient, in the registers of a few lanes.

#include "kernels/src/cuda/fused/member.cuh"

namespace matchstick::detail::fused {

/// A lane's values of one row. The loss formulas see a slot as a column.
template <int Slots>
struct RowValues {
  float values[Slots];
  MATCHSTICK_DEVICE float operator()(int slot) const { return values[slot]; }
};

/// The lanes that hold one row, whose indices differ only in the bits of `LaneBits`.
template <int Slots, int LaneBits>
struct LaneGroup {
  int filled;  ///< The number of the lane's slots that are not padding.

  template <class Term>
  MATCHSTICK_DEVICE RowValues<Slots> keep(const Term& term) const {
    RowValues<Slots> kept;
    repeat<Slots>([&](int slot) { kept.values[slot] = term(slot); });
    return kept;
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
  MATCHSTICK_DEVICE float reduce(float identity, const RowValues<Slots>& terms,
                                 const Combine& combine) const {
    RowValues<Slots> t = keep([&](int slot) { return slot < filled ? terms(slot) : identity; });
    repeat<Slots - 1>([&](int i) {  // This makes a tree of the slots.
      const int slot = Slots - 1 - i;
      t.values[(slot - 1) / 2] = combine(t.values[(slot - 1) / 2], t.values[slot]);
    });
    float value = t(0);
    repeat<5>([&](int bit) {
      if (LaneBits >> bit & 1) value = combine(value, __shfl_xor_sync(all_lanes, value, 1 << bit));
    });
    return value;
  }
};

template <int Slots>
struct RowResult {
  RowValues<Slots> gradient;  ///< It is 0 in the padding.
  float loss;
};

/// Returns a row's loss and its gradient at the outputs, both times the row's weight.
template <class Formula, int Slots, int LaneBits>
MATCHSTICK_DEVICE RowResult<Slots> row_loss(const Formula& formula, bool has_softmax,
                                            const LaneGroup<Slots, LaneBits>& group,
                                            RowValues<Slots> outputs,
                                            const RowValues<Slots>& targets, float weight) {
  if (has_softmax) {
    const auto softmax = row_softmax(group, outputs);
    outputs = group.keep([&](int slot) { return softmax.probability(slot); });
  }
  RowResult<Slots> result;
  formula(group, outputs, targets, [&](float loss, const auto& derivative) {
    result = {group.keep(derivative), weight * loss};
  });
  if (has_softmax)
    result.gradient = group.keep(row_softmax_derivative(group, outputs, result.gradient));
  result.gradient = group.keep(
      [&](int slot) { return slot < group.filled ? weight * result.gradient(slot) : 0; });
  return result;
}

/// Scales and rounds the gradient at the outputs. In fp16 it raises `peak` to its largest value.
MATCHSTICK_DEVICE Tile scaled_operand(FloatTile gradient, float factor, Operands operands,
                                      float& peak) {
  if (operands.fp16)
    each_value([&](int h, int i) { peak = fmaxf(peak, fabsf(gradient.at[h][i])); });
  gradient *= filled_with(factor);
  return operands.round(gradient);
}

}  // namespace matchstick::detail::fused
