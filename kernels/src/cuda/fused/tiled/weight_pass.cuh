#pragma once

// The second kernel of a step in the tiled form. For each tile of parameters, a few warps sum the
// gradient, each over its part of the batch. Two of them then add the parts in a fixed order, apply
// the optimizer to eight rows each, and write the packed weights.

#include "kernels/src/cuda/fused/parameters.cuh"

namespace matchstick::detail::fused {

/// Returns a lane's parameters in one half of a tile's rows.
MATCHSTICK_DEVICE FourParameters parameters_in(const ParameterTile& tile, int half) {
  const int row = feature_at(lane_index() / 4 + 8 * half);
  const int column = lane_index() % 4 * 4;
  return {tile.offset + row * tile.pitch + column, row < tile.rows ? tile.columns - column : 0,
          tile.pitch == 0};
}

/// Writes them to the packed weights, in the order of `as_right_operand`.
MATCHSTICK_DEVICE void pack(Tile* packed, const ParameterTile& tile, int half, bool fp16,
                            const float (&values)[4]) {
  Tile& forward = packed[tile.forward * lanes + lane_index()];
  if (tile.pitch == 0) {
    forward = bit_cast<Tile>(values);
    return;
  }
  const uint2 words{round_pair(fp16, values[0], values[1]), round_pair(fp16, values[2], values[3])};
  reinterpret_cast<uint2*>(forward.words)[half] = words;
  if (tile.backward < 0) return;
  Tile& backward = packed[tile.backward * lanes + lane_index()];
  backward.words[half] = transpose_quadrant(words.x);
  backward.words[2 + half] = transpose_quadrant(words.y);
}

/// Computes a warp's part of a tile's gradient from the tensors that the row pass saved. The
/// constructor only computes addresses, so it may run before the row pass has ended.
class SavedTensorSum {
 public:
  MATCHSTICK_DEVICE SavedTensorSum(const StepArguments& step, const Tile* workspace,
                                   const ParameterTile& tile, int split)
      : left_(workspace +
              (Index{tile.left} * step.tiled.saved_pitch + split * row_tiles_at_once) * lanes +
              lane_index()),
        right_(left_ + Index{tile.right - tile.left} * step.tiled.saved_pitch * lanes),
        row_tiles_(tiles_for(step.rows) - split * row_tiles_at_once),
        stride_(step.tiled.splits * row_tiles_at_once) {
    materialize(left_, right_, row_tiles_, stride_);
  }

  MATCHSTICK_DEVICE FloatTile operator()(Operands operands) {
    FloatTile sum{};
    if (row_tiles_ <= 0) return sum;
    Tile a[row_tiles_at_once];
    Tile b[row_tiles_at_once];
    const auto load = [&] {
      repeat<row_tiles_at_once>([&](int i) {
        a[i] = load_global(left_ + i * lanes);
        b[i] = load_global(right_ + i * lanes);
      });
    };
    // Loads at the start of the loop would be mixed with the products, and wait for each other.
    load();
#pragma unroll 1
    while (true) {
      repeat<row_tiles_at_once>([&](int i) {
        if (i < row_tiles_) operands.multiply(sum, a[i], as_right_operand(b[i]));
      });
      if ((row_tiles_ -= stride_) <= 0) break;
      left_ += stride_ * lanes;
      right_ += stride_ * lanes;
      load();
    }
    return sum;
  }

 private:
  const Tile* left_;
  const Tile* right_;
  int row_tiles_;
  int stride_;
};

/// Returns the number of tiles that a block takes. Two give an update to each of its four
/// schedulers.
MATCHSTICK_HD constexpr int tiles_in_weight_block(int splits) { return splits < max_warps ? 2 : 1; }

/// The launch bounds limit the registers, which leaves room for the next row pass to start beside
/// it.
template <bool Fp16>
__global__ void __launch_bounds__(max_warps* lanes, 2)
    weight_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ float4 parts[];  // The layout is [warp][half][lane].
  let_next_kernel_start();
  const int splits = step.tiled.splits;
  const int warp = warp_index();
  // The warps that update come first, so that they are on different schedulers.
  const int tiles = tiles_in_weight_block(splits);
  const int split = warp / tiles;
  const int wanted = static_cast<int>(blockIdx.x) * tiles + warp % tiles;
  const int index = min(wanted, step.tiled.tile_count - 1);
  const bool updates = split < 2 && index == wanted;
  const ParameterTile tile = step.tiled.parameter_tiles[index];
  const StepState state = step.states[step.index];
  load_member(step);
  sync_block();

  // The previous step has ended by the time this kernel starts, so its results can be read early.
  const DeviceMember& member = shared_member();
  const FourParameters four = parameters_in(tile, split % 2);
  ParameterState held = updates ? load_state(four, member) : ParameterState{};
  StepScale scale = scale_for_update(step, member, state.step);
  scale.fp16 = Fp16;
  SavedTensorSum part_of_gradient(step, member.workspace, tile, split);
  wait_for_previous_kernel();

  FloatTile sum = part_of_gradient({Fp16});
  for (int h = 0; h < 2; ++h) parts[(2 * warp + h) * lanes + lane_index()] = as_float4(sum.at[h]);
  sync_block();
  if (!updates) return;

  float4 gradient = {};
  const float4* part = parts + (2 * (warp % tiles) + split) * lanes + lane_index();
#pragma unroll 1
  for (int i = 0; i < splits; i += 2, part += 4 * tiles * lanes) {
    gradient = gradient + (part[0] + part[2 * tiles * lanes]);
  }
  const float peak = update_state(four, held, gradient, member.optimizer, state, scale);
  __syncwarp();
  pack(member.packed, tile, split, Fp16, held.values);
  store_state(four, member, held);
  scale.report(member, state.step, peak);
}

/// Writes the packed weights from the float32 parameters. A block of two warps takes one tile.
__global__ void pack_kernel(const __grid_constant__ StepArguments step) {
  await_previous_kernel();
  const DeviceMember& member = step.members[blockIdx.y];
  const ParameterTile tile = step.tiled.parameter_tiles[blockIdx.x];
  pack(member.packed, tile, warp_index(), step.fp16,
       load_state(parameters_in(tile, warp_index()), member).values);
}

}  // namespace matchstick::detail::fused
