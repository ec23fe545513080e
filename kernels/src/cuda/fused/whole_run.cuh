#pragma once

// All the steps of a run in one kernel, for many narrow members. A block is one member: it sums
// the gradient of the whole batch, applies the optimizer itself, and writes the new weights
// straight to its panels. Nothing but the rows crosses the card, so 128 members cost little more
// than one.

#include "kernels/src/cuda/fused/resident_rows.cuh"

namespace matchstick::detail::fused {

/// A member's parameters and moments during a run, as [slot][values or moments][lane], so that each
/// thread reads only what it wrote. A job of weights has two slots, and eight of biases share one.
class HeldState {
 public:
  MATCHSTICK_DEVICE HeldState(const Step& step, const ResidentMemory& memory, void* slots)
      : step_(step), memory_(memory), slots_(static_cast<float4*>(slots) + lane_index()) {}

  /// Calls `change(quad, state, index of its gradient)` on every quad, and brings the panels of
  /// weights up to date.
  template <class Change>
  MATCHSTICK_DEVICE void each_quad(const Change& change) const {
    const int warp = warp_index();
    const int lane = lane_index();
    const int bias_slot = resident_warps - 1 - warp;  // the last warps have the fewest weights
    const int bias_index = step_.weight_jobs + bias_slot * 8 + lane / 4;
    const Job biases = job_at(bias_index);
    Job next = job_at(warp);
#pragma unroll 1
    for (int index = warp; index < step_.weight_jobs; index += resident_warps) {
      const Job job = next;
      next = job_at(index + resident_warps);
      QuadState states[2] = {read(2 * index), read(2 * index + 1)};
      Values values;
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        change(Quad(job, h), states[h], (2 * job.forward + h) * lanes + lane);
        as_float4(values.at[h]) = as_float4(states[h].values);
      }
      write(2 * index, states[0]);
      write(2 * index + 1, states[1]);
      memory_.weights(job.layer).store(job.out, job.in, rounded(values));
    }
    if (bias_index >= step_.job_count) return;
    QuadState state = read(2 * step_.weight_jobs + bias_slot);
    change(Quad(biases, 0), state, 2 * biases.forward * lanes + lane % 4);
    write(2 * step_.weight_jobs + bias_slot, state);
    uint4* rows = memory_.bands[biases.layer * resident_weight_bands + 2 * resident_width];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = biases.out * tile_side + position_of(lane % 4 * 4 + i);
      reinterpret_cast<uint2&>(rows[row]) = ResidentMemory::in_terms(state.values[i]);
    }
  }

 private:
  MATCHSTICK_DEVICE Job job_at(int index) const {
    return step_.jobs[min(index, step_.job_count - 1)];
  }

  MATCHSTICK_DEVICE QuadState read(int slot) const {
    const float4* at = slots_ + 3 * slot * lanes;
    const float4 parts[3] = {at[0], at[lanes], at[2 * lanes]};
    return same_bits<QuadState>(parts);
  }

  MATCHSTICK_DEVICE void write(int slot, QuadState& state) const {
    float4* at = slots_ + 3 * slot * lanes;
    at[0] = as_float4(state.values);
    at[lanes] = as_float4(state.first_moments);
    at[2 * lanes] = as_float4(state.second_moments);
  }

  const Step& step_;
  const ResidentMemory& memory_;
  float4* slots_;
};

template <bool Plain>
MATCHSTICK_RESIDENT_KERNEL whole_run([[maybe_unused]] const __grid_constant__ Step first_step) {
  if constexpr (has_warp_groups) {
    extern __shared__ __align__(128) ResidentMemory::Band resident_bands[];
    __shared__ Tables tables;
    Step step = first_step;
    const ResidentMemory memory{resident_bands, step.layers};
    for (int band = warp_index(); band < step.layers * resident_weight_bands;
         band += resident_warps) {
      resident_bands[band][lane_index()] = resident_bands[band][lanes + lane_index()] = {};
    }
    ResidentRows<Plain> rows(step, tables, memory);
    const Member& member = tables.member();
    const HeldState held(step, memory, step.shared_state ? memory.rest() : member.trace);
    held.each_quad([&](const Quad& quad, QuadState& state, int) { state = quad.load(member); });

    double losses = member.losses[threadIdx.x];
#pragma unroll 1
    while (step.rows > 0) {
      show_stores_to_products();
      __syncthreads();
      losses += rows.train();
      const StepState state = step.states[step.index++];
      __syncthreads();
      rows.spill_gradient();
      __syncthreads();
      held.each_quad([&](const Quad& quad, QuadState& quad_state, int index) {
        quad.update(quad_state, memory.gradient(index), member, state);
      });
      if (threadIdx.x == 0) tables.count_step();
      step.first += step.rows;
      step.rows_left -= step.rows;
      step.rows = min(step.rows, step.rows_left);
    }
    held.each_quad([&](const Quad& quad, QuadState& state, int) { quad.store(member, state); });
    member.losses[threadIdx.x] = losses;
  }
}

}  // namespace matchstick::detail::fused
