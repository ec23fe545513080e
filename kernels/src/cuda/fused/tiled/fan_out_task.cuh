#pragma once

// A warp's task in the first backward stage of a network with at most 16 outputs and a ReLU before
// them. That product is so small that each block computes all of it, a few tiles to a warp. On an
// H200 this saves 0.3 microseconds a step over dividing it and sending the tiles round the cluster.

#include "kernels/src/cuda/fused/tiled/block.cuh"

namespace matchstick::detail::fused {

template <class Block>
MATCHSTICK_DEVICE void fan_out_task(const Block& block, const Task& task) {
  const auto each_tile = [&](const auto& visit) {
    repeat<fan_out_tiles>([&](int k) { visit(k, /*exists=*/k < task.tiles); });
  };
  const Tile* packed = shared_member().packed + task.weights * lanes + lane_index();
  Tile weights[fan_out_tiles];
  wait_for_previous_kernel();
  each_tile(
      [&](int k, bool exists) { weights[k] = load_from_l2(packed + (exists ? k : 0) * lanes); });
  block.wait(block.end_of(task.stage - 1));

  const Tile input = (block.tiles + task.input).load();
  Tile outputs[fan_out_tiles];
  each_tile(
      [&](int k, bool exists) { outputs[k] = (block.tiles + (task.mask + k)).load_if(exists); });
  Tile gradients[fan_out_tiles];
  block.operands.hoist([&](Operands type) {
    repeat<fan_out_tiles>([&](int k) {
      FloatTile sums{};
      type.multiply(sums, input, weights[k]);
      gradients[k] = through_relu(type.round(sums), outputs[k]);
    });
  });
  each_tile([&](int k, bool exists) {
    (block.tiles + (task.output + k)).store_if(exists, gradients[k]);
  });
  block.end_of(task.stage).arrive();
  each_tile([&](int k, bool exists) {
    if (exists && task.flags & Task::saves) block.save(task.saved + k, 0, gradients[k]);
  });
}

}  // namespace matchstick::detail::fused
