#pragma once

// The weight pass for members that fill the card. There, what counts is how many bytes are on their
// way at once. So a block copies its patch's columns of the trace to shared memory while its warps
// load their moments, and each warp then does a whole job with no further wait.

#include <cuda_pipeline_primitives.h>

#include "kernels/src/cuda/fused/quad.cuh"

namespace matchstick::detail::fused {

/// Each thread copies one lane's share of a tile from each column.
inline constexpr int patch_row_tiles = max_warps;
using PatchColumn = Tile[patch_row_tiles][lanes];

__global__ void __launch_bounds__(max_warps* lanes, 2)
    patch_pass(const __grid_constant__ Step step) {
  extern __shared__ PatchColumn columns[];
  let_next_kernel_start();
  const int warp = warp_index();
  const int lane = lane_index();
  const Member& member = step.members[blockIdx.y];
  const Patch& patch = step.patches[blockIdx.x];
  const Job job = patch.jobs[warp];
  const int column = patch.columns[lane % Patch::max_columns];
  const Tile* trace = member.trace + threadIdx.x;
  const StepState state = step.states[step.index];
  const Quad quads[2] = {{job, 0}, {job, 1}};
  QuadState states[2] = {quads[0].load</*Once=*/true>(member),
                         quads[1].load</*Once=*/true>(member)};
  wait_for_previous_kernel();

  Values sum{};
#pragma unroll 1
  for (int left = tiles_for(step.rows); left > 0; left -= patch_row_tiles) {
#pragma unroll
    for (int i = 0; i < Patch::max_columns; ++i) {
      const Index from = Index{__shfl_sync(all_lanes, column, i)} * step.trace_pitch * lanes;
      if (warp < left && from >= 0)
        __pipeline_memcpy_async(&columns[i][warp][lane], trace + from, sizeof(Tile));
    }
    trace += patch_row_tiles * lanes;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    const int count = job.rows > 0 ? min(left, patch_row_tiles) : 0;
#pragma unroll 2
    for (int i = 0; i < count; ++i)
      multiply(sum, Tile(columns[job.left][i][lane]), swapped(Tile(columns[job.right][i][lane])));
    if (left > patch_row_tiles) __syncthreads();
  }
  if (job.rows == 0) return;

  Values values;
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    quads[h].update(states[h], as_float4(sum.at[h]), member, state);
    as_float4(values.at[h]) = as_float4(states[h].values);
  }
  quads[0].store</*Once=*/true>(member, states[0]);
  quads[1].store</*Once=*/true>(member, states[1]);
  Tile* packed = member.packed + lane;
  store_global(packed + job.forward * lanes,
               job.pitch == 0 ? same_bits<Tile>(values.at[0]) : swapped(rounded(values)));
  if (job.backward >= 0)
    store_global(packed + job.backward * lanes, swapped(transposed(rounded(values))));
}

}  // namespace matchstick::detail::fused
