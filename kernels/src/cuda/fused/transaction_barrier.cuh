#pragma once

// The barriers and asynchronous copies of sm_90. They go through CCCL's wrappers, apart from the
// instructions that CUDA 12.4 has no wrapper for.

#include <cuda_awbarrier_primitives.h>

#include <cuda/ptx>

#include "kernels/src/cuda/fused/ptx.cuh"

namespace matchstick::detail::fused {

/// Waits for all threads of the cluster. It orders no memory but the barriers' initialization.
MATCHSTICK_DEVICE void sync_cluster() {
#if __CUDA_ARCH__ >= 900
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
#endif
}

/// An mbarrier in shared memory that opens when the expected number of tiles has arrived. Each one
/// is used once. Before sm_90 its methods do nothing, and the host chooses no form that needs them.
class TransactionBarrier {
 public:
  /// The address is that of 8 bytes in shared memory.
  MATCHSTICK_DEVICE explicit TransactionBarrier(std::uint32_t address) : address_(address) {}

  MATCHSTICK_DEVICE TransactionBarrier operator+(int count) const {
    return TransactionBarrier(address_ + 8 * count);
  }

  /// The block must synchronize before it uses the barrier, and the cluster before others do.
  MATCHSTICK_DEVICE void initialize() const {
#if __CUDA_ARCH__ >= 900
    __mbarrier_init(pointer(address_), 1);
    asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
#endif
  }

  MATCHSTICK_DEVICE void expect([[maybe_unused]] int tiles) const {
#if __CUDA_ARCH__ >= 900
    cuda::ptx::mbarrier_arrive_expect_tx(cuda::ptx::sem_release, cuda::ptx::scope_cta,
                                         cuda::ptx::space_shared, pointer(address_),
                                         tiles * tile_bytes);
#endif
  }

  /// Other blocks write some of the tiles, so the wait must acquire at the scope of the cluster.
  MATCHSTICK_DEVICE void wait() const {
#if __CUDA_ARCH__ >= 900 && __cccl_ptx_isa >= 860
    // The fence acquires only shared memory. A full acquire also invalidates the L1 cache, which
    // adds up to 3% to a step on an H100.
    using namespace cuda::ptx;
    while (!mbarrier_try_wait_parity(sem_relaxed, scope_cluster, pointer(address_), 0)) {
    }
    fence_sync_restrict(sem_acquire, space_cluster, scope_cluster);
#elif __CUDA_ARCH__ >= 900
    using namespace cuda::ptx;
    while (!mbarrier_try_wait_parity(sem_acquire, scope_cluster, pointer(address_), 0)) {
    }
#endif
  }

  /// Starts a copy of whole tiles from global memory to this block's shared memory. One thread
  /// calls it.
  MATCHSTICK_DEVICE void copy([[maybe_unused]] std::uint32_t to, [[maybe_unused]] const Tile* from,
                              [[maybe_unused]] int tiles) const {
#if __CUDA_ARCH__ >= 900 && __cccl_ptx_isa >= 860
    cuda::ptx::cp_async_bulk(cuda::ptx::space_shared, cuda::ptx::space_global, pointer(to), from,
                             tiles * tile_bytes, pointer(address_));
#elif __CUDA_ARCH__ >= 900
    // Older toolkits have only this form, which on sm_120 compiles to a slow subroutine.
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(to), "l"(from), "r"(tiles * tile_bytes), "r"(address_)
        : "memory");
#endif
  }

  /// Stores a tile in the shared memory of the cluster's block `rank`, and counts it at that
  /// block's barrier of the same address.
  MATCHSTICK_DEVICE void send([[maybe_unused]] int rank, [[maybe_unused]] SharedTile to,
                              [[maybe_unused]] const Tile& tile) const {
#if __CUDA_ARCH__ >= 900
    cuda::ptx::st_async(pointer<std::uint32_t>(in_block(rank, to.address)), tile.words,
                        pointer(in_block(rank, address_)));
#endif
  }

 private:
  template <class T = std::uint64_t>
  MATCHSTICK_DEVICE static T* pointer(std::uint32_t address) {
    return static_cast<T*>(__cvta_shared_to_generic(address));
  }

  /// Maps an address in this block's shared memory to the same place in another block's.
  MATCHSTICK_DEVICE static std::uint32_t in_block(int rank, std::uint32_t address) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
  }

  std::uint32_t address_;
};

}  // namespace matchstick::detail::fused
