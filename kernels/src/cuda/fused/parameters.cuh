#pragma once

// How a lane loads, updates and stores four adjacent parameters.

#include "kernels/src/cuda/fused/member.cuh"
#include "kernels/src/cuda/fused/tiles/barriers.cuh"

namespace matchstick::detail::fused {

struct alignas(16) ParameterState {
  float values[4];
  float first_moments[4];
  float second_moments[4];
};

/// Calls `move(flat, held)` for each of the flat buffers that the optimizer has.
template <class Move>
MATCHSTICK_DEVICE void each_buffer(const FourParameters& four, const DeviceMember& member,
                                   ParameterState& state, const Move& move) {
  const auto one = [&](float* flat, float(&held)[4]) {
    if (flat != nullptr && four.filled > 0)
      move(reinterpret_cast<float4*>(flat + four.offset), as_float4(held));
  };
  one(member.parameters, state.values);
  one(member.first_moments, state.first_moments);
  one(member.second_moments, state.second_moments);
}

/// Reads the flat float32 buffers, with zeros for padding. `Streaming` marks the data as used once,
/// so that it is the first to leave the cache.
template <bool Streaming = false>
MATCHSTICK_DEVICE ParameterState load_state(const FourParameters& four,
                                            const DeviceMember& member) {
  ParameterState state{};
  each_buffer(four, member, state,
              [](float4* flat, float4& held) { held = Streaming ? __ldcs(flat) : __ldcg(flat); });
  return state;
}

template <bool Streaming = false>
MATCHSTICK_DEVICE void store_state(const FourParameters& four, const DeviceMember& member,
                                   ParameterState state) {
  each_buffer(four, member, state, [](float4* flat, float4& held) {
    Streaming ? __stcs(flat, held) : __stcg(flat, held);
  });
}

/// Applies the optimizer, unless the gradient has overflowed. Returns the least that the next
/// step's peak must be.
MATCHSTICK_DEVICE float update_state(const FourParameters& four, ParameterState& state, float4 sums,
                                     const MemberOptimizer& optimizer, const StepState& step,
                                     const StepScale& scale) {
  float gradient[4] = {sums.x, sums.y, sums.z, sums.w};
  float size = 0;
  repeat<4>([&](int i) {
    gradient[i] = i < four.filled ? gradient[i] * scale.inverse() : 0;
    size += fabsf(gradient[i]);
  });
  if (scale.fp16 && scale.scale.skips(size)) return scale.scale.after_overflow();
  const float decay = four.is_vector ? optimizer.bias_decay : optimizer.weight_decay;
  const auto apply = [&](const auto rule) {
    repeat<4>([&](int i) {
      Parameter p{state.values[i], gradient[i], state.first_moments[i], state.second_moments[i],
                  decay};
      rule(p, step);
      state.values[i] = p.value;
      state.first_moments[i] = p.first_moment;
      state.second_moments[i] = p.second_moment;
    });
  };
  __builtin_expect(optimizer.is_adam, 1) ? apply(optimizer.adam) : apply(optimizer.sgd);
  return 0;
}

/// Calls `work` with a copy of the optimizer in registers, and with one branch on its kind.
template <class Work>
MATCHSTICK_DEVICE void with_optimizer(MemberOptimizer optimizer, const Work& work) {
  const auto work_with = [&](bool is_adam) {
    optimizer.is_adam = is_adam;
    work(optimizer);
  };
  __builtin_expect(optimizer.is_adam, 1) ? work_with(true) : work_with(false);
}

/// Returns the step's scale for an updating kernel, one of whose threads also carries the peak
/// over.
MATCHSTICK_DEVICE StepScale scale_for_update(const StepArguments& step, const DeviceMember& member,
                                             std::uint32_t number) {
  if (step.fp16 && blockIdx.x == 0 && threadIdx.x == blockDim.x - 1)
    member.peaks->carry_over(number);
  __syncwarp();
  return StepScale::of({step.fp16}, member, number, step.rows);
}

MATCHSTICK_DEVICE float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

}  // namespace matchstick::detail::fused
