#pragma once

// How the blocks of a sliced cluster get the first layer's operands. Each gathers some columns of
// the batch a step ahead, and copies them to the others together with its slice's weights.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/sliced/block.cuh"

namespace matchstick::detail::fused {

/// A warp's share of a batch's inputs.
template <class Block>
class GatheredInputs {
 public:
  /// Starts the loads.
  MATCHSTICK_DEVICE GatheredInputs(const Block& block, const BatchReader& reader,
                                   const TileRows& rows)
      : block_(block) {
    reader.load_inputs(tiles_, rows, 0, block.step.sliced.first.inputs,
                       {block.slice * block.gathered_tiles(), block.gathered_tiles()});
  }

  /// All threads call this once they have published the first layer's weights.
  MATCHSTICK_DEVICE void send_first_layer() const {
    const int count = block_.gathered_tiles();
    const int first = block_.slice * count;
    const SharedMatrix inputs = block_.inputs(block_.group);
    repeat<2>([&](int k) {
      if (k < count) inputs.store(block_.warp, first + k, block_.operands().round(tiles_[k]));
    });
    fence_async_proxy();
    sync_block();
    const int rank = block_.warp;
    if (lane_index() == 0 && rank < block_.slices() && rank != block_.slice) {
      const Inbox inbox = block_.forward_inbox();
      const SharedMatrix weights = block_.first_weights(block_.slice);
      constexpr int column_bytes = SlicedMemory::column_bytes;
      inbox.send_copy(rank, weights.address + block_.group * column_bytes, column_bytes);
      if (block_.has_rows())
        inbox.send_copy(rank, inputs.address + first * column_bytes, count * column_bytes);
    }
    __syncwarp();
  }

 private:
  const Block& block_;
  FloatTile tiles_[2] = {};
};

}  // namespace matchstick::detail::fused
