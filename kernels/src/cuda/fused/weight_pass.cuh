#pragma once

// The second kernel of a step. For each job, a few warps sum the tile's gradient, each over its
// part of the batch. Then two of them add the parts in a fixed order, apply the optimizer to eight
// rows each, and write the packed copies. There are no atomics, so runs repeat bit for bit.

#include "kernels/src/cuda/fused/quad.cuh"

namespace matchstick::detail::fused {

/// A warp's part of a job's gradient, from the trace of the row pass. Each kind of sum finds its
/// operands before the kernel before has ended.
class TraceSum {
 public:
  /// This limits its registers, which leaves room for the next row pass to start beside it.
  static constexpr int blocks_at_once = 2;

  MATCHSTICK_DEVICE TraceSum(const Step& step, const Tile* trace, const Job& job, int split)
      : left_(trace + (Index{job.left} * step.trace_pitch + split * row_tiles_at_once) * lanes +
              lane_index()),
        right_(left_ + Index{job.right - job.left} * step.trace_pitch * lanes),
        row_tiles_(tiles_for(step.rows) - split * row_tiles_at_once),
        stride_(step.splits * row_tiles_at_once) {
    settle(left_, right_, row_tiles_, stride_);
  }

  MATCHSTICK_DEVICE Values operator()() {
    Values sum{};
#pragma unroll 1
    for (; row_tiles_ > 0;
         row_tiles_ -= stride_, left_ += stride_ * lanes, right_ += stride_ * lanes) {
      Tile a[row_tiles_at_once];
      Tile b[row_tiles_at_once];
#pragma unroll
      for (int i = 0; i < row_tiles_at_once; ++i) {
        a[i] = load_global(left_ + i * lanes);
        b[i] = load_global(right_ + i * lanes);
      }
      __syncwarp();  // or the compiler waits for each load before it starts the next
#pragma unroll
      for (int i = 0; i < row_tiles_at_once; ++i) {
        if (i < row_tiles_) multiply(sum, a[i], swapped(b[i]));
      }
    }
    return sum;
  }

 private:
  const Tile* left_;
  const Tile* right_;
  int row_tiles_;
  int stride_;
};

/// The same from the gradients that the resident form's blocks leave, as [block][job][half][lane].
/// A job of biases has only the first four lanes of its first half.
class BlockSum {
 public:
  static constexpr int blocks_at_once = 1;

  MATCHSTICK_DEVICE BlockSum(const Step& step, const Tile* trace, const Job& job, int split)
      : part_(trace + (split * step.job_count + job.forward) * 2 * lanes +
              (job.pitch == 0 ? lane_index() % 4 : lane_index())),
        second_half_(job.pitch == 0 ? 0 : lanes),
        parts_((step.blocks - split + step.splits - 1) / step.splits),
        stride_(step.splits * step.job_count * 2 * lanes) {}

  MATCHSTICK_DEVICE Values operator()() const {
    Values sum{};
    constexpr int in_flight = 9;
#pragma unroll 1
    for (int first = 0; first < parts_; first += in_flight) {
      Tile halves[in_flight][2];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const Tile* part = part_ + min(first + i, parts_ - 1) * stride_;
        halves[i][0] = load_fresh(part);
        halves[i][1] = load_fresh(part + second_half_);
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i >= parts_) break;
        each_value([&](int h, int k) { sum.at[h][k] += __uint_as_float(halves[i][h].words[k]); });
      }
    }
    return sum;
  }

 private:
  const Tile* part_;
  int second_half_;
  int parts_;
  int stride_;
};

template <class Sum>
__global__ void __launch_bounds__(max_warps* lanes, Sum::blocks_at_once)
    weight_pass(const __grid_constant__ Step step) {
  extern __shared__ float4 parts[];  // [warp][half][lane]
  __shared__ SharedMember shared;
  let_next_kernel_start();
  const int warp = warp_index();
  const int split = warp & (step.splits - 1);
  const int wanted = static_cast<int>(blockIdx.x * (blockDim.x / lanes) + warp) / step.splits;
  const int index = min(wanted, step.job_count - 1);
  const bool updates = split < 2 && index == wanted;
  const Job job = step.jobs[index];
  shared.load(step);
  __syncthreads();

  // The step before has ended by the time this kernel starts, so its state can be read early.
  const Member& member = shared.member();
  const Quad quad(job, split % 2);
  QuadState state = updates ? quad.load(member) : QuadState{};
  Sum part_of_gradient(step, member.trace, job, split);
  wait_for_previous_kernel();

  Values sum = part_of_gradient();
  for (int h = 0; h < 2; ++h) parts[(2 * warp + h) * lanes + lane_index()] = as_float4(sum.at[h]);
  __syncthreads();
  if (!updates) return;

  float4 gradient = {};
  const float4* part = parts + (2 * (warp - split) + split) * lanes + lane_index();
#pragma unroll 1
  for (int i = 0; i < step.splits; i += 2, part += 4 * lanes) {
    gradient = gradient + (part[0] + part[2 * lanes]);
  }
  quad.update(state, gradient, member, shared.state());
  quad.pack(member.packed, state.values);
  quad.store(member, state);
}

/// Makes the packed copies from the parameters as they are. A block is the two warps of a job.
__global__ void pack_weights(const __grid_constant__ Step step) {
  await_previous_kernel();
  const Member& member = step.members[blockIdx.y];
  const Job job = step.jobs[blockIdx.x];
  const Quad quad(job, warp_index());
  quad.pack(member.packed, quad.load(member).values);
}

}  // namespace matchstick::detail::fused
