#include "kernels/src/cpu/queue.hpp"

#include <cstdlib>
#include <cstring>

#include "kernels/internal/errors.hpp"
#include "kernels/internal/resources.hpp"
#include "kernels/internal/vector_kernels.hpp"
#include "kernels/src/cpu/gemm.hpp"

namespace matchstick::detail {
namespace {

Memory allocate_aligned(Index bytes) {
  constexpr Index cache_line = 64;
  return {std::aligned_alloc(cache_line, (bytes / cache_line + 1) * cache_line), std::free};
}

class CpuBackend final : public Backend {
 public:
  int device_count() const override { return 1; }
  DeviceInfo info(Device /*device*/) const override { return {"CPU"}; }

  Memory allocate(Device /*device*/, Index bytes) const override {
    Memory memory = allocate_aligned(bytes);
    if (memory) std::memset(memory.get(), 0, bytes);
    return memory;
  }

  Index free_bytes(Device /*device*/) const override { return available_memory(); }

  std::unique_ptr<Queue> open(Device /*device*/, int threads) const override {
    return std::make_unique<CpuQueue>(threads);
  }

  std::unique_ptr<Queue> borrow(Device /*device*/, CUstream_st* /*stream*/) const override {
    reject("a cudaStream_t can't run on the cpu");
  }
};

}  // namespace

const Backend& cpu_backend() {
  static const CpuBackend backend;
  return backend;
}

void CpuQueue::copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                         Index bytes) {
  for (Index row = 0; row < rows; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_pitch,
                static_cast<const char*>(from) + row * from_pitch, bytes);
  }
}

std::shared_ptr<void> CpuQueue::temporary(Index bytes) {
  Memory memory = allocate_aligned(bytes);
  if (!memory) fail("out of memory on cpu: no room for {} bytes of working space", bytes);
  return memory;
}

bool CpuQueue::multiply(const Product& product) {
  gemm_on_cpu(pool_, product);
  return true;
}

ThreadPool& threads_of(Stream& stream) { return CpuQueue::pool_of(stream); }

}  // namespace matchstick::detail
