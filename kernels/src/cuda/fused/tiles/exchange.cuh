#pragma once

// How the blocks of a cluster pass matrices to each other.

#include "kernels/src/cuda/fused/tiles/barriers.cuh"
#include "kernels/src/cuda/fused/tiles/warp_group.cuh"

namespace matchstick::detail::fused {

/// A barrier that counts the bytes which the cluster's blocks send to this block.
class Inbox : public Barrier {
 public:
  using Barrier::Barrier;

  /// A warp calls this to do what `SharedRows::store` does, but in the block `rank`.
  MATCHSTICK_DEVICE void send_tile(int rank, SharedMatrix to, int row_tile, int tile,
                                   const Tile& t) const {
    const std::uint32_t first = to.address + 2 * tile * band_bytes +
                                2 * row_tile * SharedMatrix::quadrant_bytes + 4 * lane_index();
    repeat<4>([&](int i) {
      send(rank, first + i / 2 * band_bytes + i % 2 * SharedMatrix::quadrant_bytes, t.words[i]);
    });
  }

  /// One thread calls this to start a copy of shared memory to the same place in another block.
  MATCHSTICK_DEVICE void send_copy([[maybe_unused]] int rank,
                                   [[maybe_unused]] std::uint32_t address,
                                   [[maybe_unused]] int bytes) const {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes "
        "[%0], [%1], %2, [%3];"
        :
        : "r"(in_block(rank, address)), "r"(address), "r"(bytes),
          "r"(in_block(rank, Barrier::address()))
        : "memory");
#endif
  }
};

}  // namespace matchstick::detail::fused
