#pragma once

// What the warpgroups of a resident block share. The resident form is for narrow networks, where
// saving the activations to global memory would cost several times the arithmetic. A block keeps
// all weights in shared memory. Two of its warpgroups each take 64 rows at a time through the
// network, the third adds their gradient to sums that stay in its registers, and the fourth gathers
// the next rows.

#include "kernels/src/cuda/fused/member.cuh"
#include "kernels/src/cuda/fused/tiles/barriers.cuh"
#include "kernels/src/cuda/fused/tiles/warp_group.cuh"

namespace matchstick::detail::fused {

/// The host reads a kernel's launch bounds to learn whether it was compiled with wgmma.
#define MATCHSTICK_RESIDENT_KERNEL \
  __global__ void __launch_bounds__(has_wgmma ? resident_threads : lanes, 1)

struct ResidentBlock {
  static constexpr int stored_barriers = resident_hidden_layers + 1;
  static constexpr int barrier_count = stored_barriers + 2 * row_warpgroups + 3;

  MATCHSTICK_DEVICE ResidentBlock(const StepArguments& arguments, const void* dynamic_memory)
      : step(arguments), base(pinned_address(dynamic_memory)) {}

  const StepArguments& step;
  std::uint32_t base;  ///< The address of the dynamic shared memory.

  /// These two are quicker to reach than through `shared_member()`.
  MATCHSTICK_DEVICE MemberLoss loss() const { return shared_pointer<DeviceMember>(member_)->loss; }
  MATCHSTICK_DEVICE MemberOptimizer optimizer() const {
    return shared_pointer<DeviceMember>(member_)->optimizer;
  }
  MATCHSTICK_DEVICE int last() const { return step.resident.layers - 1; }
  /// The first layer's products take two tiles of inputs, or with many inputs four.
  MATCHSTICK_DEVICE bool has_many_inputs() const {
    return step.resident.boundaries[0].width > 2 * tile_side;
  }
  MATCHSTICK_DEVICE ResidentMemory memory() const { return {step.resident.layers}; }
  MATCHSTICK_DEVICE SharedMatrix weights(int layer) const {
    return {base + ResidentMemory::weights(layer)};
  }
  MATCHSTICK_DEVICE SharedMatrix inputs(int layer, int warpgroup) const {
    return {base + memory().inputs(layer, warpgroup)};
  }
  MATCHSTICK_DEVICE StagedRows& staged_rows() const {
    return *shared_pointer<StagedRows>(base + memory().staged_rows());
  }
  /// There is one for each of the kernel's steps.
  MATCHSTICK_DEVICE StepState* states() const {
    return shared_pointer<StepState>(base + memory().step_states());
  }

  /// The rows of a batch are dealt out in *turns* of 64, first to each block's first warpgroup.
  MATCHSTICK_DEVICE static int first_row(int warpgroup) {
    return static_cast<int>(warpgroup * gridDim.x + blockIdx.x) * warpgroup_rows;
  }
  /// The distance from one of a block's turns to the next, which is the other warpgroup's.
  MATCHSTICK_DEVICE static int turn_stride() {
    return static_cast<int>(gridDim.x) * warpgroup_rows;
  }

  /// A phase of this ends when both warpgroups have stored the operands of a layer's gradient. The
  /// gradient's warpgroup arrives in place of one that has no turn.
  MATCHSTICK_DEVICE Barrier stored(int layer) const { return barriers_ + layer; }
  /// A phase of this ends when the staged rows are a warpgroup's next turn.
  MATCHSTICK_DEVICE Barrier staged(int warpgroup) const {
    return barriers_ + (stored_barriers + 2 * warpgroup);
  }
  /// A phase of this ends when the gradient of a warpgroup's turn has been summed, if it has
  /// another turn in the step.
  MATCHSTICK_DEVICE Barrier summed(int warpgroup) const { return staged(warpgroup) + 1; }
  /// A phase of this ends when all of a step's gradient has been summed. A hardware barrier would
  /// be quicker, but racecheck reports false races once some warps have passed more of those than
  /// others.
  MATCHSTICK_DEVICE Barrier all_summed() const { return barriers_ + (barrier_count - 3); }
  /// A phase of this ends when either warpgroup has taken the staged rows.
  MATCHSTICK_DEVICE Barrier taken() const { return barriers_ + (barrier_count - 2); }
  /// A phase of this ends when all of the new weights have come.
  MATCHSTICK_DEVICE Barrier updated() const { return barriers_ + (barrier_count - 1); }

  /// Prepares the shared memory, apart from the weights themselves.
  MATCHSTICK_DEVICE void set_up(Operands operands) const {
    const bool has_state = Index{threadIdx.x} * step.rows < step.rows_left;
    const StepState state = step.states[step.index + (has_state ? threadIdx.x : 0)];
    load_member(step);
    if (has_state) states()[threadIdx.x] = state;
    // Each warp initializes one barrier, since the lanes of a warp would do theirs one by one.
    static_assert(barrier_count <= resident_threads / lanes);
    const int index = warp_index();
    const int warpgroups = index < stored_barriers ? row_warpgroups : 1;
    if (index < barrier_count && lane_index() == 0)
      (barriers_ + index)
          .initialize(index + 1 < barrier_count ? warpgroups * warpgroup_threads : 1);
    __syncwarp();
    constexpr int band_threads = band_bytes / sizeof(Tile);
    for (int i = threadIdx.x / band_threads; i < row_warpgroups * last();
         i += resident_threads / band_threads) {
      const SharedMatrix matrix = inputs(i / row_warpgroups, i % row_warpgroups);
      shared_pointer<Tile>(matrix.address - band_bytes)[threadIdx.x % band_threads] =
          operands.tile_of_ones();
    }
    sync_block();
  }

 private:
  MATCHSTICK_DEVICE static std::uint64_t* shared_barriers() {
    __shared__ std::uint64_t barriers[barrier_count];
    return barriers;
  }

  Barrier barriers_{pinned_address(shared_barriers())};
  std::uint32_t member_ = pinned_address(&shared_member());
};

/// Returns the left operand of the product that adds a layer's biases.
MATCHSTICK_DEVICE Tile bias_factors(Operands operands) {
  return {{operands.ones(), operands.ones(), 0, 0}};
}

/// Starts the product of the first `Depth` tiles and a layer's weights, plus its biases times
/// the `bias_factors`.
template <int Depth, class Sums>
MATCHSTICK_DEVICE void start_forward(Operands operands, Sums& sums,
                                     const Tile (&tiles)[resident_width], SharedMatrix weights,
                                     const Tile& factors) {
  const auto product = [&](int k) {
    if (k > 0) return start_product<false>(operands, sums, tiles[k - 1], weights, k - 1);
    start_product<false, /*Adds=*/false>(operands, sums, factors, weights, resident_width);
  };
  start_wgmma_group<1 + Depth>(product, sums);
}

}  // namespace matchstick::detail::fused
