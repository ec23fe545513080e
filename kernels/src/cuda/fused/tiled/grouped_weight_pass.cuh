#pragma once

// The weight pass for members that fill the GPU. Its speed depends on how many
// bytes are in flight. So a block copies the saved columns that its group of tiles reads to shared
// memory while its warps load their moments. Each warp then updates a whole tile with no further
// wait.

#include <cuda_pipeline_primitives.h>

#include "kernels/src/cuda/fused/tiled/weight_pass.cuh"

namespace matchstick::detail::fused {

/// A block copies this many row tiles at a time, so that each thread copies one lane's share of a
/// tile from each column.
inline constexpr int shared_row_tiles = max_warps;
using SharedColumn = Tile[shared_row_tiles][lanes];

__global__ void __launch_bounds__(max_warps* lanes, 2)
    grouped_weight_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ SharedColumn columns[];
  let_next_kernel_start();
  const int warp = warp_index();
  const int lane = lane_index();
  const DeviceMember& member = step.members[blockIdx.y];
  const TileGroup& group = step.tiled.groups[blockIdx.x];
  const ParameterTile tile = group.parameter_tiles[warp];
  const int column = group.columns[lane % TileGroup::max_columns];
  const Tile* saved = member.workspace + threadIdx.x;
  const StepState state = step.states[step.index];
  const FourParameters halves[2] = {parameters_in(tile, 0), parameters_in(tile, 1)};
  ParameterState states[2] = {load_state</*Streaming=*/true>(halves[0], member),
                              load_state</*Streaming=*/true>(halves[1], member)};
  const StepScale scale = scale_for_update(step, member, state.step);
  const Operands operands{step.fp16};
  wait_for_previous_kernel();

  FloatTile sum{};
#pragma unroll 1
  for (int left = tiles_for(step.rows); left > 0; left -= shared_row_tiles) {
#pragma unroll
    for (int i = 0; i < TileGroup::max_columns; ++i) {
      const Index from = Index{__shfl_sync(all_lanes, column, i)} * step.tiled.saved_pitch * lanes;
      if (warp < left && from >= 0)
        __pipeline_memcpy_async(&columns[i][warp][lane], saved + from, sizeof(Tile));
    }
    saved += shared_row_tiles * lanes;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    const int count = tile.rows > 0 ? min(left, shared_row_tiles) : 0;
    operands.hoist([&](Operands type) {
#pragma unroll 2
      for (int i = 0; i < count; ++i) {
        type.multiply(sum, Tile(columns[tile.left][i][lane]),
                      as_right_operand(Tile(columns[tile.right][i][lane])));
      }
    });
    if (left > shared_row_tiles) __syncthreads();
  }
  if (tile.rows == 0) return;

  FloatTile values;
  float peak = 0;
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    peak = fmaxf(peak, update_state(halves[h], states[h], as_float4(sum.at[h]), member.optimizer,
                                    state, scale));
    as_float4(values.at[h]) = as_float4(states[h].values);
  }
  store_state</*Streaming=*/true>(halves[0], member, states[0]);
  store_state</*Streaming=*/true>(halves[1], member, states[1]);
  scale.report(member, state.step, peak);
  const Tile rounded = operands.round(values);
  Tile* packed = member.packed + lane;
  store_global(packed + tile.forward * lanes,
               tile.pitch == 0 ? bit_cast<Tile>(values.at[0]) : as_right_operand(rounded));
  if (tile.backward >= 0)
    store_global(packed + tile.backward * lanes, as_right_operand(transposed(rounded)));
}

}  // namespace matchstick::detail::fused
