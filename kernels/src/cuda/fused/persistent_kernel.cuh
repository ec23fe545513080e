#pragma once

// The persistent form runs all steps of a chunk in one kernel, for many narrow members. A block
// trains one member: it sums the gradient of the whole batch, applies the optimizer, and writes the
// new weights straight to its shared memory. Only the rows come from global memory, so 128 members
// take little longer than one.

#include "kernels/src/cuda/fused/resident_rows.cuh"

namespace matchstick::detail::fused {

/// A member's parameters and moments during a chunk, laid out as [slot][values or moments][lane],
/// so that each thread reads only what it wrote. A tile of weights has two slots, and eight tiles
/// of biases share one.
class PersistentState {
 public:
  MATCHSTICK_DEVICE PersistentState(const StepArguments& step, const ResidentMemory& memory,
                                    void* slots)
      : step_(step), memory_(memory), slots_(static_cast<float4*>(slots) + lane_index()) {}

  /// Calls `change(parameters, state, index of their gradient)` on every four parameters, and
  /// brings the weights in shared memory up to date.
  template <class Change>
  MATCHSTICK_DEVICE void each_vector(const Change& change) const {
    const int warp = warp_index();
    const int lane = lane_index();
    const int bias_slot = resident_warps - 1 - warp;  // The last warps have the fewest weights.
    const int bias_index = step_.weight_tiles + bias_slot * 8 + lane / 4;
    const ParameterTile biases = tile_at(bias_index);
    ParameterTile next = tile_at(warp);
#pragma unroll 1
    for (int index = warp; index < step_.weight_tiles; index += resident_warps) {
      const ParameterTile tile = next;
      next = tile_at(index + resident_warps);
      ParameterState states[2] = {read(2 * index), read(2 * index + 1)};
      FloatTile values;
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        change(FourParameters(tile, h), states[h], (2 * tile.forward + h) * lanes + lane);
        as_float4(values.at[h]) = as_float4(states[h].values);
      }
      write(2 * index, states[0]);
      write(2 * index + 1, states[1]);
      memory_.weights(tile.layer).store(tile.out, tile.in, rounded(values));
    }
    if (bias_index >= step_.tile_count) return;
    ParameterState state = read(2 * step_.weight_tiles + bias_slot);
    change(FourParameters(biases, 0), state, 2 * biases.forward * lanes + lane % 4);
    write(2 * step_.weight_tiles + bias_slot, state);
    uint4* rows = memory_.bands[biases.layer * resident_weight_bands + 2 * resident_width];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = biases.out * tile_side + position_of(lane % 4 * 4 + i);
      reinterpret_cast<uint2&>(rows[row]) = ResidentMemory::as_bf16_terms(state.values[i]);
    }
  }

 private:
  MATCHSTICK_DEVICE ParameterTile tile_at(int index) const {
    return step_.parameter_tiles[min(index, step_.tile_count - 1)];
  }

  MATCHSTICK_DEVICE ParameterState read(int slot) const {
    const float4* at = slots_ + 3 * slot * lanes;
    const float4 parts[3] = {at[0], at[lanes], at[2 * lanes]};
    return bit_cast<ParameterState>(parts);
  }

  MATCHSTICK_DEVICE void write(int slot, ParameterState& state) const {
    float4* at = slots_ + 3 * slot * lanes;
    at[0] = as_float4(state.values);
    at[lanes] = as_float4(state.first_moments);
    at[2 * lanes] = as_float4(state.second_moments);
  }

  const StepArguments& step_;
  const ResidentMemory& memory_;
  float4* slots_;
};

template <bool FastPath>
MATCHSTICK_RESIDENT_KERNEL persistent_kernel(
    [[maybe_unused]] const __grid_constant__ StepArguments first_step) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) ResidentMemory::Band resident_bands[];
    __shared__ SharedTables tables;
    StepArguments step = first_step;
    const ResidentMemory memory{resident_bands, step.layers};
    for (int band = warp_index(); band < step.layers * resident_weight_bands;
         band += resident_warps) {
      resident_bands[band][lane_index()] = resident_bands[band][lanes + lane_index()] = {};
    }
    ResidentRows<FastPath> rows(step, tables, memory);
    const DeviceMember& member = tables.member();
    const PersistentState optimizer_state(step, memory,
                                          step.shared_state ? memory.rest() : member.workspace);
    optimizer_state.each_vector(
        [&](const FourParameters& four, ParameterState& state, int) { state = four.load(member); });

    double losses = member.losses[threadIdx.x];
#pragma unroll 1
    while (step.rows > 0) {
      fence_async_proxy();
      __syncthreads();
      losses += rows.train();
      const StepState state = step.states[step.index++];
      __syncthreads();
      rows.store_gradient();
      __syncthreads();
      optimizer_state.each_vector(
          [&](const FourParameters& four, ParameterState& four_state, int index) {
            four.update(four_state, memory.gradient(index), member, state);
          });
      if (threadIdx.x == 0) tables.count_step();
      step.first += step.rows;
      step.rows_left -= step.rows;
      step.rows = min(step.rows, step.rows_left);
    }
    optimizer_state.each_vector(
        [&](const FourParameters& four, ParameterState& state, int) { four.store(member, state); });
    member.losses[threadIdx.x] = losses;
  }
}

}  // namespace matchstick::detail::fused
