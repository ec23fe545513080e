#pragma once

// A lane's four adjacent parameters, in one half of a job's rows, and the optimizer's step on them.

#include "kernels/src/cuda/fused/shared_tables.cuh"

namespace matchstick::detail::fused {

struct alignas(16) QuadState {
  float values[4];
  float first_moments[4];
  float second_moments[4];
};

class Quad {
 public:
  MATCHSTICK_DEVICE Quad(const Job& job, int half) : job_(job), half_(half) {
    const int row = feature_at(lane_index() / 4 + 8 * half);
    const int column = lane_index() % 4 * 4;
    offset_ = job.offset + row * job.pitch + column;
    filled_ = row < job.rows ? job.columns - column : 0;
  }

  /// These two go to the flat buffers. Padding is zero. What is used `Once` leaves the cache first.
  template <bool Once = false>
  MATCHSTICK_DEVICE QuadState load(const Member& member) const {
    QuadState state{};
    each_buffer(member, state,
                [](float4* flat, float4& held) { held = Once ? __ldcs(flat) : __ldcg(flat); });
    return state;
  }

  template <bool Once = false>
  MATCHSTICK_DEVICE void store(const Member& member, QuadState state) const {
    each_buffer(member, state,
                [](float4* flat, float4& held) { Once ? __stcs(flat, held) : __stcg(flat, held); });
  }

  MATCHSTICK_DEVICE void update(QuadState& state, float4 sums, const Member& member,
                                const StepState& step) const {
    const float gradient[4] = {sums.x, sums.y, sums.z, sums.w};
    const float decay = job_.pitch == 0 ? member.bias_decay : member.weight_decay;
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

  /// Writes the values to the tiles that the first kernel reads, which are `swapped`.
  MATCHSTICK_DEVICE void pack(Tile* packed, const float (&values)[4]) const {
    Tile& forward = packed[job_.forward * lanes + lane_index()];
    if (job_.pitch == 0) {
      forward = same_bits<Tile>(values);
      return;
    }
    const uint2 words{round_pair<false>(values[0], values[1]),
                      round_pair<false>(values[2], values[3])};
    reinterpret_cast<uint2*>(forward.words)[half_] = words;
    if (job_.backward < 0) return;
    Tile& backward = packed[job_.backward * lanes + lane_index()];
    backward.words[half_] = transpose_quadrant(words.x);
    backward.words[2 + half_] = transpose_quadrant(words.y);
  }

 private:
  template <class Move>
  MATCHSTICK_DEVICE void each_buffer(const Member& member, QuadState& state,
                                     const Move& move) const {
    const auto one = [&](float* flat, float(&held)[4]) {
      if (flat != nullptr && filled_ > 0)
        move(reinterpret_cast<float4*>(flat + offset_), as_float4(held));
    };
    one(member.parameters, state.values);
    one(member.first_moments, state.first_moments);
    one(member.second_moments, state.second_moments);
  }

  const Job& job_;
  int half_;
  int offset_;
  int filled_;
};

MATCHSTICK_DEVICE float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

}  // namespace matchstick::detail::fused
