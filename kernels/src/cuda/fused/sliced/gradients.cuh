#pragma once

// The gradients of the tiles that a warp looks after. Each is a sum over all rows of the batch, so
// it ends up in the registers of the thread that updates its parameters.

#include "kernels/src/cuda/fused/sliced/rows.cuh"

namespace matchstick::detail::fused {

/// Adds one row group's part to the gradient of the warp's extra tile, unless
/// `middle_layer_gradient` computes that. `top` is for the first rows of a matrix at address 0.
template <class Block>
MATCHSTICK_DEVICE void add_extra_gradient(const Block& block, int group, SharedRows top,
                                          FloatTile& sums) {
  const SharedRows at_outputs = top + block.output_gradients(group).address;
  const auto add = [&](const auto& left, SharedRows right) {
    repeat<slice_tiles>([&](int k) {
      block.operands().multiply(sums, left(k), load_transposed(right, k, block.warp));
    });
  };
  const auto ones = [&](int /*k*/) { return block.operands().tile_of_ones(); };
  if (block.extra() == Extra::last_weights) {
    add([&](int k) { return as_right_operand(load_transposed(at_outputs, k, 0)); },
        top + block.second_activations(group).address);
  } else if (block.extra() == Extra::first_biases) {
    add(ones, top + block.first_gradients(group).address);
  } else if (block.extra() == Extra::last_biases && block.warp == 0) {
    add(ones, at_outputs);
  }
}

/// Adds up the gradients of the warp's tile of the first layer's weights, and of its extra tile.
template <class Block>
MATCHSTICK_DEVICE void outer_layers_gradient(const Block& block, FloatTile& weights,
                                             FloatTile& extra) {
  const SharedRows top = SharedMatrix{0}.rows(0);
  each_below(block.row_groups(), [&](int group) {
    const auto product = [&](int k) {
      start_gradient(block.operands(), weights, block.first_gradients(group),
                     block.inputs(group, block.group), k);
    };
    start_wgmma_group<slice_tiles>(product, weights);
    add_extra_gradient(block, group, top, extra);
    wait_wgmma_groups<0>(weights);
  });
}

/// Adds up the gradient of the weights from the block's slice to the warpgroup's. The warpgroup of
/// the block's own slice also adds up that of the biases. `last_weights` are those of the warp.
template <class Block>
MATCHSTICK_DEVICE void middle_layer_gradient(const Block& block, const Tile& last_weights,
                                             FloatStrip& weights, FloatTile& biases) {
  each_below(block.row_groups(), [&](int group) {
    std::uint32_t mask = 0;
    repeat<slice_tiles>([&](int k) {
      const std::uint32_t of_rows = block.masks(block.group, group * slice_tiles + k) + 4;
      mask |= std::uint32_t{shared_pointer<std::uint8_t>(of_rows)[block.warp]} << 8 * k;
    });
    Strip by_unit;
    second_gradients(block, last_weights, block.output_gradients(group), {mask}, by_unit);
    multiply_strip<true>(block.operands(), weights, by_unit, block.first_activations(group));
    if (block.extra() != Extra::middle_biases) return;
    repeat<slice_tiles>([&](int k) {
      block.operands().multiply(biases, block.operands().tile_of_ones(),
                                as_right_operand(by_unit[k]));
    });
  });
}

}  // namespace matchstick::detail::fused
