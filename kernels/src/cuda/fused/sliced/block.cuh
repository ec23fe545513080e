#pragma once

// What a warp of the sliced form knows of its block: its place, the matrices and the barriers.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/peaks.cuh"
#include "kernels/src/cuda/fused/tiles/exchange.cuh"
#include "kernels/src/cuda/fused/tiles/strip.cuh"

namespace matchstick::detail::fused {

template <bool OnlyRelu, bool Fp16>
struct SlicedBlock : SlicedWarp {
  using Memory = SlicedMemory;
  static constexpr bool general = !OnlyRelu;
  static constexpr bool fp16 = Fp16;

  MATCHSTICK_DEVICE SlicedBlock(const StepArguments& arguments, const void* dynamic_memory)
      : SlicedWarp{static_cast<int>(blockIdx.x), warp_index() / slice_tiles,
                   warp_index() % slice_tiles},
        step(arguments),
        base(pinned_address(dynamic_memory)) {}

  const StepArguments& step;
  std::uint32_t base;  ///< The address of the dynamic shared memory.

  MATCHSTICK_DEVICE static Operands operands() { return {Fp16}; }
  MATCHSTICK_DEVICE int slices() const { return step.cluster; }
  MATCHSTICK_DEVICE int row_groups() const { return divide_up(step.rows, slice_side); }
  MATCHSTICK_DEVICE bool has_rows() const { return group * slice_side < step.rows; }
  MATCHSTICK_DEVICE bool has_middle_weights() const { return group < slices(); }
  MATCHSTICK_DEVICE int row_tile() const { return group * slice_tiles + warp; }
  /// The blocks take the row groups' losses in turn.
  MATCHSTICK_DEVICE int loss_block() const { return group & (slices() - 1); }
  /// Returns the number of input tiles that each block gathers.
  MATCHSTICK_DEVICE int gathered_tiles() const { return slices() == max_slices ? 1 : 2; }

  /// Calls `visit(i)` for each slice, in a loop that is unrolled.
  template <class Visit>
  MATCHSTICK_DEVICE void each_slice(const Visit& visit) const {
    repeat<2>(visit);
    if (slices() == max_slices) repeat<2>([&](int i) { visit(2 + i); });
  }

  /// Returns the warp's 16 rows of a matrix.
  MATCHSTICK_DEVICE SharedRows rows_of(SharedMatrix matrix) const { return rows_ + matrix.address; }

  MATCHSTICK_DEVICE BatchReader reader() const { return {step, source()}; }

  /// Holds one tile of row group i's inputs. The row groups of a tile are adjacent.
  MATCHSTICK_DEVICE SharedMatrix inputs(int i, int tile) const {
    return column(Memory::inputs, tile * max_slices + i);
  }

  // These have one row group's rows. The last three have only the columns of the block's slice, and
  // the last two overwrite weights that only the forward pass reads.
  MATCHSTICK_DEVICE SharedMatrix output_gradients(int i) const {
    return column(Memory::output_gradients, i);
  }
  MATCHSTICK_DEVICE SharedMatrix first_activations(int i) const {
    return matrix(Memory::first_activations, i);
  }
  MATCHSTICK_DEVICE SharedMatrix second_activations(int i) const { return first_weights(i); }
  MATCHSTICK_DEVICE SharedMatrix first_gradients(int i) const { return forward_weights(i); }

  /// Holds the first layer's weights to slice i.
  MATCHSTICK_DEVICE SharedMatrix first_weights(int i) const {
    return matrix(Memory::first_weights, i);
  }
  /// Holds the middle layer's weights from slice i to the block's slice.
  MATCHSTICK_DEVICE SharedMatrix forward_weights(int i) const {
    return matrix(Memory::forward_weights, i);
  }
  /// Holds the middle layer's weights from the block's slice to slice i.
  MATCHSTICK_DEVICE SharedMatrix backward_weights(int i) const {
    return matrix(Memory::backward_weights, i);
  }
  /// Holds the last layer's weights from slice i, transposed.
  MATCHSTICK_DEVICE SharedMatrix last_weights(int i) const {
    return column(Memory::last_weights, i);
  }

  /// Returns the address of the lane's four biases in a tile of the array at this offset.
  MATCHSTICK_DEVICE std::uint32_t biases(int offset, int tile) const {
    return base + offset + (tile * tile_side + lane_index() % 4 * 4) * sizeof(float);
  }
  /// Returns the address of the masks that a warp of block i has sent for this lane. The second of
  /// the two words has the tiles transposed.
  MATCHSTICK_DEVICE std::uint32_t masks(int i, int from_row_tile) const {
    return base + Memory::masks + i * Memory::masks_bytes +
           (from_row_tile * lanes + lane_index()) * sizeof(uint2);
  }
  /// Points to the two halves of what slice i adds to the warp's outputs, in the loss's block.
  MATCHSTICK_DEVICE SharedTile partial_outputs(int i) const {
    const std::uint32_t part =
        base + Memory::partial_outputs + (group - loss_block() + i) * Memory::partial_outputs_bytes;
    return SharedTile{part + lane_index() * int{sizeof(Tile)}} + 2 * warp;
  }
  MATCHSTICK_DEVICE PeakExchange<sliced_warps, max_slices> peaks() const { return {slices()}; }

  // Each of these has one phase in each step.

  /// It counts the step's weights, biases, inputs and peaks.
  MATCHSTICK_DEVICE static Inbox forward_inbox() { return inbox(0); }
  /// It counts the partial outputs. A block that takes no row group's loss doesn't use it.
  MATCHSTICK_DEVICE static Inbox loss_inbox() { return inbox(1); }
  /// It counts the masks and the gradient at the outputs.
  MATCHSTICK_DEVICE static Inbox backward_inbox() { return inbox(2); }

  MATCHSTICK_DEVICE void set_up() const {
    load_member(step);
    if (threadIdx.x == 0) source() = *step.source;
    if (threadIdx.x < inbox_count) inbox(static_cast<int>(threadIdx.x)).initialize();
    sync_cluster();
  }

  /// These two tell the inboxes how many bytes end their next phases.
  MATCHSTICK_DEVICE void expect_weights() const {
    const int from_each = Memory::matrix_bytes + Memory::column_bytes + Memory::biases_bytes;
    const int from_others = (1 + gathered_tiles()) * Memory::matrix_bytes;
    if (threadIdx.x == 0)
      forward_inbox().expect(slices() * from_each + (slices() - 1) * from_others +
                             (Fp16 ? peaks().bytes() : 0));
    __syncwarp();
  }
  MATCHSTICK_DEVICE void expect_outputs() const {
    if (threadIdx.x == 0) {
      const int losses = int{slice < row_groups()} + int{slice + slices() < row_groups()};
      if (losses > 0) loss_inbox().expect(losses * slices() * Memory::partial_outputs_bytes);
      backward_inbox().expect(row_groups() *
                              (Memory::column_bytes + slices() * Memory::masks_bytes / max_slices));
    }
    __syncwarp();
  }

 private:
  static constexpr int inbox_count = 3;

  MATCHSTICK_DEVICE SharedMatrix matrix(int offset, int i) const {
    return {base + offset + i * Memory::matrix_bytes};
  }
  MATCHSTICK_DEVICE SharedMatrix column(int offset, int i) const {
    return {base + offset + i * Memory::column_bytes};
  }
  MATCHSTICK_DEVICE static Inbox inbox(int index) {
    __shared__ std::uint64_t barriers[inbox_count];
    return Inbox(shared_address(barriers + index));
  }
  MATCHSTICK_DEVICE static RowSource& source() {
    __shared__ RowSource copy;
    return copy;
  }

  SharedRows rows_ = SharedMatrix{0}.rows(warp);
};

/// Calls `visit(i)` for each i below `count`, in a loop that is not unrolled.
template <class Visit>
MATCHSTICK_DEVICE void each_below(int count, const Visit& visit) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) visit(i);
}

}  // namespace matchstick::detail::fused
