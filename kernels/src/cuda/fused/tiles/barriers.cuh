#pragma once

// The barriers, the asynchronous copies and the cluster's shared memory of sm_90. They go through
// CCCL's wrappers, apart from the instructions that CUDA 12.4 has no wrapper for. sm_80 has only
// the barriers within a block. The rest does nothing there, and no tiling for it needs them.

#include <cuda_awbarrier_primitives.h>

#include <cuda/ptx>

#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

/// Waits for all threads of the block, which may be in different branches.
MATCHSTICK_DEVICE void sync_block() { __barrier_sync(0); }

/// Waits for the block's first `threads` threads, which are whole warps.
MATCHSTICK_DEVICE void sync_first(int threads) { __barrier_sync_count(1, threads); }

// A barrier for the cluster has two halves. Each thread arrives in one of two ways, and then waits.

/// Orders none of the thread's stores.
MATCHSTICK_DEVICE void arrive_at_cluster() {
#if __CUDA_ARCH__ >= 900
  __cluster_barrier_arrive_relaxed();
#endif
}

/// Orders the thread's accesses to its own block's shared memory.
MATCHSTICK_DEVICE void release_to_cluster() {
#if __CUDA_ARCH__ >= 900 && __cccl_ptx_isa >= 860
  // A full release would also wait for global memory, which takes a tenth of a small step.
  using namespace cuda::ptx;
  fence_sync_restrict(sem_release, space_shared, scope_cluster);
  __cluster_barrier_arrive_relaxed();
#elif __CUDA_ARCH__ >= 900
  __cluster_barrier_arrive();
#endif
}

MATCHSTICK_DEVICE void wait_for_cluster() {
#if __CUDA_ARCH__ >= 900
  __cluster_barrier_wait();
#endif
}

MATCHSTICK_DEVICE void sync_cluster() {
  release_to_cluster();
  wait_for_cluster();
}

/// Maps an address in this block's shared memory to the same place in another block's.
MATCHSTICK_DEVICE std::uint32_t in_block([[maybe_unused]] int rank, std::uint32_t address) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
#endif
  return address;
}

/// Gives zeros if the load isn't wanted, with no branch.
MATCHSTICK_DEVICE float2 load_from_block([[maybe_unused]] bool wanted, [[maybe_unused]] int rank,
                                         [[maybe_unused]] std::uint32_t address) {
  float2 v{};
#if __CUDA_ARCH__ >= 900
  asm volatile("{.reg .pred p; setp.ne.s32 p, %3, 0; @p ld.shared::cluster.v2.f32 {%0, %1}, [%2];}"
               : "+f"(v.x), "+f"(v.y)
               : "r"(in_block(wanted ? rank : 0, address)), "r"(int{wanted})
               : "memory");
#endif
  return v;
}

/// Calls `visit(rank)` for each block of a cluster of an even size.
template <class Visit>
MATCHSTICK_DEVICE void each_rank(int cluster, const Visit& visit) {
#pragma unroll
  for (int rank = 0; rank < max_cluster; rank += 2) {
    if (rank > 0 && rank >= cluster) break;
    visit(rank);
    visit(rank + 1);
  }
}

/// An mbarrier in shared memory. A phase ends when its arrivals and its expected bytes have come.
class Barrier {
 public:
  /// The address is that of 8 bytes in shared memory.
  MATCHSTICK_DEVICE explicit Barrier(std::uint32_t address) : address_(address) {}

  MATCHSTICK_DEVICE Barrier operator+(int count) const { return Barrier(address_ + 8 * count); }

  /// The block must synchronize before it uses the barrier, and the cluster before others do.
  MATCHSTICK_DEVICE void initialize([[maybe_unused]] int arrivals = 1) const {
#if __CUDA_ARCH__ >= 900
    __mbarrier_init(pointer(), arrivals);
    asm volatile("fence.mbarrier_init.release.cluster;" : : : "memory");
#elif __CUDA_ARCH__ >= 800
    __mbarrier_init(pointer(), arrivals);
#endif
  }

  MATCHSTICK_DEVICE void arrive() const {
#if __CUDA_ARCH__ >= 800
    cuda::ptx::mbarrier_arrive(pointer());
#endif
  }

  /// Counts as one arrival.
  MATCHSTICK_DEVICE void expect([[maybe_unused]] int bytes) const {
#if __CUDA_ARCH__ >= 900
    cuda::ptx::mbarrier_arrive_expect_tx(cuda::ptx::sem_release, cuda::ptx::scope_cta,
                                         cuda::ptx::space_shared, pointer(), bytes);
#endif
  }

  /// Waits for the end of a phase, counted from 0. The phase before the first has already ended.
  MATCHSTICK_DEVICE void wait([[maybe_unused]] int phase = 0) const {
#if __CUDA_ARCH__ >= 900
    while (!cuda::ptx::mbarrier_try_wait_parity(pointer(), phase & 1)) {
    }
#elif __CUDA_ARCH__ >= 800
    while (!cuda::ptx::mbarrier_test_wait_parity(pointer(), phase & 1)) {
    }
#endif
  }

  /// Does the same for a barrier that counts what other blocks send.
  MATCHSTICK_DEVICE void wait_for_cluster([[maybe_unused]] int phase = 0) const {
#if __CUDA_ARCH__ >= 900 && __cccl_ptx_isa >= 860
    // The fence acquires only shared memory. A full acquire also invalidates the L1 cache, which
    // adds up to 3% to a step on an H100.
    using namespace cuda::ptx;
    while (!mbarrier_try_wait_parity(sem_relaxed, scope_cluster, pointer(), phase & 1)) {
    }
    fence_sync_restrict(sem_acquire, space_cluster, scope_cluster);
#elif __CUDA_ARCH__ >= 900
    using namespace cuda::ptx;
    while (!mbarrier_try_wait_parity(sem_acquire, scope_cluster, pointer(), phase & 1)) {
    }
#endif
  }

  /// Starts a copy of whole tiles from global memory to this block's shared memory. One thread
  /// calls it.
  MATCHSTICK_DEVICE void copy([[maybe_unused]] std::uint32_t to, [[maybe_unused]] const Tile* from,
                              [[maybe_unused]] int tiles) const {
#if __CUDA_ARCH__ >= 900 && __cccl_ptx_isa >= 860
    cuda::ptx::cp_async_bulk(cuda::ptx::space_shared, cuda::ptx::space_global,
                             shared_pointer<void>(to), from, tiles * tile_bytes, pointer());
#elif __CUDA_ARCH__ >= 900
    // Older toolkits have only this form, which on sm_120 compiles to a slow subroutine.
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(to), "l"(from), "r"(tiles * tile_bytes), "r"(address_)
        : "memory");
#endif
  }

  /// Stores one, two or four words in the shared memory of the cluster's block `rank`, and counts
  /// them at that block's barrier of the same address.
  template <class Words>
  MATCHSTICK_DEVICE void send([[maybe_unused]] int rank, [[maybe_unused]] std::uint32_t to,
                              [[maybe_unused]] const Words& words) const {
#if __CUDA_ARCH__ >= 900
    cuda::ptx::st_async(shared_pointer<std::uint32_t>(in_block(rank, to)), words,
                        shared_pointer<std::uint64_t>(in_block(rank, address_)));
#endif
  }

 protected:
  MATCHSTICK_DEVICE std::uint32_t address() const { return address_; }

 private:
  MATCHSTICK_DEVICE std::uint64_t* pointer() const {
    return shared_pointer<std::uint64_t>(address_);
  }

  std::uint32_t address_;
};

}  // namespace matchstick::detail::fused
