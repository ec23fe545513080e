#pragma once

// What all stages of the row pass share: a block's program, its matrices and its barriers.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/tiles/barriers.cuh"

namespace matchstick::detail::fused {

/// A kernel for `Layout::only_relu` is small, and is compiled for each type. The general kernel
/// branches on the type, so that all the activations are compiled only once.
enum class Variant : std::uint8_t { relu_bf16, relu_fp16, general };

/// One warp's view of a block that takes `Rows` tiles of rows.
template <Variant V, int Rows>
struct RowBlock {
  static constexpr bool general = V == Variant::general;
  static constexpr int row_tiles = Rows;
  static constexpr int rows = Rows * tile_side;

  MATCHSTICK_DEVICE RowBlock(const StepArguments& arguments, Tile* memory)
      : step(arguments), shared(memory) {}

  const StepArguments& step;
  Tile* shared;
  Operands operands{general ? step.fp16 : V == Variant::relu_fp16};
  int warp = warp_index();
  int warps = static_cast<int>(blockDim.x / lanes);
  int rank = static_cast<int>(blockIdx.x) % step.cluster;
  int row_tile = static_cast<int>(blockIdx.x) / step.cluster * Rows;  ///< The block's first.
  std::uint32_t step_number = step.states[step.index].step;
  /// These two point to the lane's share of their first tile.
  SharedTile tiles{pinned_in_register(shared_address(shared + lane_index()))};
  Tile* saved = nullptr;
  Barrier barriers{pinned_in_register(shared_address(shared) + step.tiled.program_at +
                                      step.tiled.program_bytes)};

  template <class T>
  MATCHSTICK_DEVICE T* table_at(int offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(shared) + offset);
  }
  MATCHSTICK_DEVICE const Stage& stage(int s) const {
    return table_at<Stage>(step.tiled.stages_at)[s];
  }
  MATCHSTICK_DEVICE const TileOp& op(int index) const {
    return table_at<TileOp>(step.tiled.ops_at)[index];
  }

  /// This barrier opens when all results of stage s are in the block's shared memory.
  MATCHSTICK_DEVICE Barrier end_of(int s) const { return barriers + 2 * s; }
  /// This one opens when the warps that share the stage's tiles have stored their terms.
  MATCHSTICK_DEVICE Barrier terms_of(int s) const { return barriers + (2 * s + 1); }

  MATCHSTICK_DEVICE void wait(Barrier barrier) const {
    step.cluster > 1 ? barrier.wait_for_cluster() : barrier.wait();
  }

  /// Holds the weight of each row, which is 0 past the end of the batch.
  MATCHSTICK_DEVICE static float* row_weights() {
    __shared__ float weights[Rows * tile_side];
    return weights;
  }

  MATCHSTICK_DEVICE Tile* saved_column(unsigned column) const {
    return saved + std::uint64_t{column} * static_cast<unsigned>(step.tiled.saved_pitch * lanes);
  }
  MATCHSTICK_DEVICE void save(int column, int r, const Tile& tile) const {
    store_global(saved_column(column) + r * lanes, transposed(tile));
  }

  /// Points to the lane's share of a matrix's tile, in the r-th tile of rows.
  template <bool MaySpill = general>
  MATCHSTICK_DEVICE Tile* at(Place place, int tile, int r) const {
    if (MaySpill && place < 0) return saved_column(~place + tile) + r * lanes;
    return shared + (place + tile * Rows + r) * lanes + lane_index();
  }
  MATCHSTICK_DEVICE FloatTileAt floats_at(Place place, int tile, int r) const {
    return {at(place, 2 * tile, r), general && place < 0 ? step.tiled.saved_pitch : Rows};
  }
  /// Points to one element of a float32 matrix. The row counts from the block's first.
  template <bool MaySpill = general>
  MATCHSTICK_DEVICE float* element(Place place, unsigned row, unsigned column) const {
    Tile* half =
        at<MaySpill>(place, column / tile_side * 2 + row / 8 % 2, row / tile_side) - lane_index();
    return reinterpret_cast<float*>(half) + row % 8 * tile_side + column % tile_side;
  }

  /// Puts a tile in the shared memory of every block of the cluster, and counts it at their
  /// barriers.
  MATCHSTICK_DEVICE void send(Barrier barrier, SharedTile to, const Tile& tile) const {
    each_rank(step.cluster, [&](int to_rank) { barrier.send(to_rank, to.address, tile.words); });
  }
};

}  // namespace matchstick::detail::fused
