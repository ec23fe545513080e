#pragma once

// How a lane loads, updates and stores its share of a tile of parameters.

#include "kernels/src/cuda/fused/shared_tables.cuh"

namespace matchstick::detail::fused {

struct alignas(16) ParameterState {
  float values[4];
  float first_moments[4];
  float second_moments[4];
};

/// A lane's four adjacent parameters in one half of a tile's rows.
class FourParameters {
 public:
  MATCHSTICK_DEVICE FourParameters(const ParameterTile& tile, int half) : tile_(tile), half_(half) {
    const int row = feature_at(lane_index() / 4 + 8 * half);
    const int column = lane_index() % 4 * 4;
    offset_ = tile.offset + row * tile.pitch + column;
    filled_ = row < tile.rows ? tile.columns - column : 0;
  }

  /// Reads the flat float32 buffers, with zeros for padding. `Streaming` marks the data as used
  /// once, so that it is the first to leave the cache.
  template <bool Streaming = false>
  MATCHSTICK_DEVICE ParameterState load(const DeviceMember& member) const {
    ParameterState state{};
    each_buffer(member, state,
                [](float4* flat, float4& held) { held = Streaming ? __ldcs(flat) : __ldcg(flat); });
    return state;
  }

  template <bool Streaming = false>
  MATCHSTICK_DEVICE void store(const DeviceMember& member, ParameterState state) const {
    each_buffer(member, state, [](float4* flat, float4& held) {
      Streaming ? __stcs(flat, held) : __stcg(flat, held);
    });
  }

  MATCHSTICK_DEVICE void update(ParameterState& state, float4 sums, const DeviceMember& member,
                                const StepState& step) const {
    const float gradient[4] = {sums.x, sums.y, sums.z, sums.w};
    const float decay = tile_.pitch == 0 ? member.bias_decay : member.weight_decay;
    const auto apply = [&](const auto& rule) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        Parameter p{state.values[i], i < filled_ ? gradient[i] : 0, state.first_moments[i],
                    state.second_moments[i], decay};
        rule(p, step);
        state.values[i] = p.value;
        state.first_moments[i] = p.first_moment;
        state.second_moments[i] = p.second_moment;
      }
    };
    member.second_moments != nullptr ? apply(member.adam) : apply(member.sgd);
  }

  /// Writes the values to the packed weights, in the order of `as_right_operand`.
  MATCHSTICK_DEVICE void pack(Tile* packed, const float (&values)[4]) const {
    Tile& forward = packed[tile_.forward * lanes + lane_index()];
    if (tile_.pitch == 0) {
      forward = bit_cast<Tile>(values);
      return;
    }
    const uint2 words{round_pair<false>(values[0], values[1]),
                      round_pair<false>(values[2], values[3])};
    reinterpret_cast<uint2*>(forward.words)[half_] = words;
    if (tile_.backward < 0) return;
    Tile& backward = packed[tile_.backward * lanes + lane_index()];
    backward.words[half_] = transpose_quadrant(words.x);
    backward.words[2 + half_] = transpose_quadrant(words.y);
  }

 private:
  template <class Move>
  MATCHSTICK_DEVICE void each_buffer(const DeviceMember& member, ParameterState& state,
                                     const Move& move) const {
    const auto one = [&](float* flat, float(&held)[4]) {
      if (flat != nullptr && filled_ > 0)
        move(reinterpret_cast<float4*>(flat + offset_), as_float4(held));
    };
    one(member.parameters, state.values);
    one(member.first_moments, state.first_moments);
    one(member.second_moments, state.second_moments);
  }

  const ParameterTile& tile_;
  int half_;
  int offset_;
  int filled_;  ///< The lane's first `filled_` parameters are not padding.
};

MATCHSTICK_DEVICE float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

}  // namespace matchstick::detail::fused
