#pragma once

// The second kernel of a step. For each tile of parameters, a few warps sum the gradient, each over
// its part of the batch. Two of them then add the parts in a fixed order, apply the optimizer to
// eight rows each, and write the packed weights. There are no atomics, so results repeat bit for
// bit.

#include "kernels/src/cuda/fused/parameters.cuh"

namespace matchstick::detail::fused {

/// Computes a warp's part of a tile's gradient from the tensors that the row pass saved. The
/// constructor only computes addresses, so it may run before the row pass has ended.
class SavedTensorSum {
 public:
  /// This limits the kernel's registers, which leaves room for the next row pass to start beside
  /// it.
  static constexpr int blocks_at_once = 2;

  MATCHSTICK_DEVICE SavedTensorSum(const StepArguments& step, const Tile* workspace,
                                   const ParameterTile& tile, int split)
      : left_(workspace +
              (Index{tile.left} * step.saved_pitch + split * row_tiles_at_once) * lanes +
              lane_index()),
        right_(left_ + Index{tile.right - tile.left} * step.saved_pitch * lanes),
        row_tiles_(tiles_for(step.rows) - split * row_tiles_at_once),
        stride_(step.splits * row_tiles_at_once) {
    materialize(left_, right_, row_tiles_, stride_);
  }

  MATCHSTICK_DEVICE FloatTile operator()() {
    FloatTile sum{};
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
      __syncwarp();  // Without this, the compiler waits for each load before it starts the next.
#pragma unroll
      for (int i = 0; i < row_tiles_at_once; ++i) {
        if (i < row_tiles_) multiply(sum, a[i], as_right_operand(b[i]));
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

/// Computes a warp's part of a tile's gradient from the gradients that the resident form's blocks
/// wrote, laid out as [block][tile][half][lane]. A tile of biases fills only the first four lanes
/// of its first half.
class BlockGradientSum {
 public:
  static constexpr int blocks_at_once = 1;

  MATCHSTICK_DEVICE BlockGradientSum(const StepArguments& step, const Tile* workspace,
                                     const ParameterTile& tile, int split)
      : part_(workspace + (split * step.tile_count + tile.forward) * 2 * lanes +
              (tile.pitch == 0 ? lane_index() % 4 : lane_index())),
        second_half_(tile.pitch == 0 ? 0 : lanes),
        parts_((step.blocks - split + step.splits - 1) / step.splits),
        stride_(step.splits * step.tile_count * 2 * lanes) {}

  MATCHSTICK_DEVICE FloatTile operator()() const {
    FloatTile sum{};
    constexpr int in_flight = 9;
#pragma unroll 1
    for (int first = 0; first < parts_; first += in_flight) {
      Tile halves[in_flight][2];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const Tile* part = part_ + min(first + i, parts_ - 1) * stride_;
        halves[i][0] = load_from_l2(part);
        halves[i][1] = load_from_l2(part + second_half_);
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
    weight_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ float4 parts[];  // The layout is [warp][half][lane].
  __shared__ SharedMember shared;
  let_next_kernel_start();
  const int warp = warp_index();
  const int split = warp & (step.splits - 1);
  const int wanted = static_cast<int>(blockIdx.x * (blockDim.x / lanes) + warp) / step.splits;
  const int index = min(wanted, step.tile_count - 1);
  const bool updates = split < 2 && index == wanted;
  const ParameterTile tile = step.parameter_tiles[index];
  shared.load(step);
  __syncthreads();

  // The previous step has ended by the time this kernel starts, so its results can be read early.
  const DeviceMember& member = shared.member();
  const FourParameters parameters(tile, split % 2);
  ParameterState state = updates ? parameters.load(member) : ParameterState{};
  Sum part_of_gradient(step, member.workspace, tile, split);
  wait_for_previous_kernel();

  FloatTile sum = part_of_gradient();
  for (int h = 0; h < 2; ++h) parts[(2 * warp + h) * lanes + lane_index()] = as_float4(sum.at[h]);
  __syncthreads();
  if (!updates) return;

  float4 gradient = {};
  const float4* part = parts + (2 * (warp - split) + split) * lanes + lane_index();
#pragma unroll 1
  for (int i = 0; i < step.splits; i += 2, part += 4 * lanes) {
    gradient = gradient + (part[0] + part[2 * lanes]);
  }
  parameters.update(state, gradient, member, shared.state());
  parameters.pack(member.packed, state.values);
  parameters.store(member, state);
}

/// Writes the packed weights from the float32 parameters. A block of two warps takes one tile.
__global__ void pack_kernel(const __grid_constant__ StepArguments step) {
  await_previous_kernel();
  const DeviceMember& member = step.members[blockIdx.y];
  const ParameterTile tile = step.parameter_tiles[blockIdx.x];
  const FourParameters parameters(tile, warp_index());
  parameters.pack(member.packed, parameters.load(member).values);
}

}  // namespace matchstick::detail::fused
