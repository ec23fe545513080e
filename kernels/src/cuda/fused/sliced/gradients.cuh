#pragma once

// The gradients of the tiles that a warp looks after. Each is a sum over all rows of the batch, so
// it ends up in the registers of the thread that updates its parameters.

#include "kernels/src/cuda/fused/sliced/rows.cuh"

namespace matchstick::detail::fused {

MATCHSTICK_DEVICE Tile tile_of_ones(Operands operands) {
  const std::uint32_t ones = operands.ones();
  return {{ones, ones, ones, ones}};
}

/// Returns the gradient of the warp's tile of the first layer's weights.
template <class Block>
MATCHSTICK_DEVICE FloatTile first_layer_gradient(const Block& block) {
  FloatTile sums{};
  each_below(block.row_groups(), [&](int group) {
    const SharedMatrix inputs{block.inputs(group).address +
                              block.group * SlicedMemory::column_bytes};
    start_wgmma_group<slice_tiles>(
        [&](int k) {
          start_gradient(block.operands(), sums, block.first_gradients(group), inputs, k);
        },
        sums);
    wait_wgmma_groups<0>(sums);
  });
  return sums;
}

/// Returns the gradient of the warp's extra tile, or zeros if `middle_layer_gradient` computes it.
template <class Block>
MATCHSTICK_DEVICE FloatTile extra_gradient(const Block& block) {
  const Extra extra = block.extra();
  FloatTile sums{};
  if (extra == Extra::middle_biases || (extra == Extra::last_biases && block.warp > 0)) return sums;
  each_below(block.row_groups(), [&](int group) {
    const SharedMatrix at_outputs = block.output_gradients(group);
    const SharedMatrix right = extra == Extra::last_weights   ? block.second_activations(group)
                               : extra == Extra::first_biases ? block.first_gradients(group)
                                                              : at_outputs;
    repeat<slice_tiles>([&](int k) {
      const Tile left = extra == Extra::last_weights ? load_transposed(at_outputs, k, 0)
                                                     : tile_of_ones(block.operands());
      block.operands().multiply(sums, left,
                                as_right_operand(load_transposed(right, k, block.warp)));
    });
  });
  return sums;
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
    second_gradients(block, last_weights, block.output_gradients(group), mask, by_unit);
    multiply_strip<true>(block.operands(), weights, by_unit, block.first_activations(group));
    if (block.extra() != Extra::middle_biases) return;
    repeat<slice_tiles>([&](int k) {
      block.operands().multiply(biases, tile_of_ones(block.operands()),
                                as_right_operand(by_unit[k]));
    });
  });
}

}  // namespace matchstick::detail::fused
