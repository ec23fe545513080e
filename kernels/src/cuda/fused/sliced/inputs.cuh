#pragma once

// How the blocks of a sliced cluster get the first layer's operands. Each gathers some columns of
// the batch a step ahead, and copies them to the others together with its slice's weights.

#include "kernels/src/cuda/fused/sliced/block.cuh"

namespace matchstick::detail::fused {

/// A warp's share of a batch's inputs.
template <class Block>
class GatheredInputs {
 public:
  /// Starts the loads.
  MATCHSTICK_DEVICE GatheredInputs(const Block& block, const TileRows& rows) : block_(block) {
    block.reader().load_inputs(loaded_, rows, 0, block.step.sliced.first.inputs,
                               {first_tile(), block.gathered_tiles()});
  }

  /// Waits for the loads, and frees half of their registers.
  MATCHSTICK_DEVICE void round() {
    repeat<2>([&](int k) {
      Tile& tile = tiles_[k] = block_.operands().round(loaded_[k]);
      materialize(tile.words[0], tile.words[1], tile.words[2], tile.words[3]);
    });
  }

  /// All threads call this once they have published the first layer's weights.
  MATCHSTICK_DEVICE void send_first_layer() const {
    const int count = block_.gathered_tiles();
    repeat<2>([&](int k) {
      if (k < count)
        block_.rows_of(block_.inputs(block_.group, first_tile() + k)).store(0, tiles_[k]);
    });
    fence_async_proxy();
    sync_block();
    // The warpgroup with the least other work starts the copies, and each of its warps has a block.
    const int rank = block_.warp;
    if (block_.extra() == Extra::last_biases && rank < block_.slices() && rank != block_.slice &&
        lane_index() == 0) {
      constexpr int bytes = SlicedMemory::matrix_bytes;
      block_.forward_inbox().send_copy(rank, block_.first_weights(block_.slice).address, bytes);
      block_.forward_inbox().send_copy(rank, block_.inputs(0, first_tile()).address, count * bytes);
    }
    __syncwarp();
  }

 private:
  MATCHSTICK_DEVICE int first_tile() const { return block_.slice * block_.gathered_tiles(); }

  const Block& block_;
  FloatTile loaded_[2] = {};
  Tile tiles_[2];
};

}  // namespace matchstick::detail::fused
