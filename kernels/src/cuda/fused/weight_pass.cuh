#pragma once

// The second kernel of a step. For each job, a few warps sum the tile's gradient, each over its
// part of the batch. Then two of them add the parts in a fixed order, apply the optimizer to eight
// rows each, and write the packed copies. There are no atomics, so runs repeat bit for bit.

#include "kernels/src/cuda/fused/tile.cuh"
#include "kernels/src/fused/tables.hpp"

namespace matchstick::detail::fused {

/// A lane's four adjacent parameters, in one half of a job's rows.
class Quad {
 public:
  MATCHSTICK_DEVICE Quad(const Job& job, int half) : job_(job), half_(half) {
    const int row = feature_at(lane_index() / 4 + 8 * half);
    const int column = lane_index() % 4 * 4;
    offset_ = job.offset + row * job.pitch + column;
    filled_ = row < job.rows ? job.columns - column : 0;
  }

  MATCHSTICK_DEVICE bool is_padding(int i) const { return i >= filled_; }

  MATCHSTICK_DEVICE void load(float (&values)[4], const float* flat) const {
    as_float4(values) = flat != nullptr && filled_ > 0
                            ? __ldcg(reinterpret_cast<const float4*>(flat + offset_))
                            : float4{};
  }

  MATCHSTICK_DEVICE void store(float* flat, float (&values)[4]) const {
    if (flat != nullptr && filled_ > 0) {
      __stcg(reinterpret_cast<float4*>(flat + offset_), as_float4(values));
    }
  }

  /// Writes the values to the tiles that the first kernel reads, which are `swapped`.
  MATCHSTICK_DEVICE void pack(Tile* packed, int job_index, const float (&values)[4]) const {
    Tile& forward = packed[job_index * lanes + lane_index()];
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
  const Job& job_;
  int half_;
  int offset_;
  int filled_;
};

/// A warp's part of a job's gradient, from the trace of the row pass.
struct TraceSum {
  MATCHSTICK_DEVICE static Values of(const Step& step, const Tile* trace, const Job& job,
                                     int /*job_index*/, int split) {
    constexpr int in_flight = 4;
    const Tile* left = trace + Index{job.left} * step.trace_pitch * lanes + lane_index();
    const Tile* right = trace + Index{job.right} * step.trace_pitch * lanes + lane_index();
    const int row_tiles = tiles_for(step.rows);
    Values sum{};
#pragma unroll 1
    for (int first = split * in_flight; first < row_tiles; first += step.splits * in_flight) {
      Tile a[in_flight] = {};
      Tile b[in_flight] = {};
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i >= row_tiles) continue;
        a[i] = left[Index{first + i} * lanes];
        b[i] = right[Index{first + i} * lanes];
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) multiply(sum, a[i], swapped(b[i]));
    }
    return sum;
  }
};

/// The same from the gradients that the resident form's blocks leave, as [block][job][half][lane].
/// A job of biases has only the first four lanes of its first half.
struct BlockSum {
  MATCHSTICK_DEVICE static Values of(const Step& step, const Tile* trace, const Job& job,
                                     int job_index, int split) {
    const int lane = job.pitch == 0 ? lane_index() % 4 : lane_index();
    const int second_half = job.pitch == 0 ? 0 : lanes;
    Values sum{};
#pragma unroll 9
    for (int block = split; block < step.blocks; block += step.splits) {
      const Tile* part = trace + (block * step.job_count + job_index) * 2 * lanes + lane;
      const Tile halves[2] = {load_fresh(part), load_fresh(part + second_half)};
      each_value([&](int h, int i) { sum.at[h][i] += __uint_as_float(halves[h].words[i]); });
    }
    return sum;
  }
};

template <class Sum>
__global__ void __launch_bounds__(most_warps* lanes)
    weight_pass(const __grid_constant__ Step step) {
  extern __shared__ float4 parts[];  // [warp][half][lane]
  let_next_kernel_start();
  const int warp = warp_index();
  const int split = warp & (step.splits - 1);
  const int index = static_cast<int>(blockIdx.x * (blockDim.x / lanes) + warp) / step.splits;
  const bool updates = split < 2 && index < step.job_count;
  const Job job = step.jobs[min(index, step.job_count - 1)];

  // The step before has ended by the time this kernel starts, so its state can be read early.
  const Member& member = step.members[blockIdx.y];
  float* const flat[3] = {member.parameters, member.first_moments, member.second_moments};
  const Quad quad(job, split % 2);
  float kept[3][4];
#pragma unroll
  for (int i = 0; i < 3; ++i) quad.load(kept[i], updates ? flat[i] : nullptr);
  const StepState state = member.states[step.index];
  const Sgd sgd = member.sgd;
  const Adam adam = member.adam;
  const float decay = job.pitch == 0 ? member.bias_decay : member.weight_decay;
  Tile* packed = member.packed;
  const Tile* trace = member.trace;
  wait_for_previous_kernel();

  Values sum = Sum::of(step, trace, job, min(index, step.job_count - 1), split);
  for (int h = 0; h < 2; ++h) parts[(2 * warp + h) * lanes + lane_index()] = as_float4(sum.at[h]);
  __syncthreads();
  if (!updates) return;

  float gradient[4] = {};
  const float4* part = parts + (2 * (warp - split) + split) * lanes + lane_index();
#pragma unroll 2
  for (int i = 0; i < step.splits; ++i) {
    const float4 more = part[2 * i * lanes];
    gradient[0] += more.x, gradient[1] += more.y, gradient[2] += more.z, gradient[3] += more.w;
  }
  const auto update = [&](const auto& rule) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      Parameter p{kept[0][i], quad.is_padding(i) ? 0 : gradient[i], kept[1][i], kept[2][i], decay};
      rule(p, state);
      kept[0][i] = p.value, kept[1][i] = p.first_moment, kept[2][i] = p.second_moment;
    }
  };
  flat[2] != nullptr ? update(adam) : update(sgd);
  quad.pack(packed, index, kept[0]);
#pragma unroll
  for (int i = 0; i < 3; ++i) quad.store(flat[i], kept[i]);
}

/// Makes the packed copies from the parameters as they are. A block is the two warps of a job.
__global__ void pack_weights(const __grid_constant__ Step step) {
  await_previous_kernel();
  const Member& member = step.members[blockIdx.y];
  const Job job = step.jobs[blockIdx.x];
  const Quad quad(job, warp_index());
  float values[4];
  quad.load(values, member.parameters);
  quad.pack(member.packed, static_cast<int>(blockIdx.x), values);
}

}  // namespace matchstick::detail::fused
