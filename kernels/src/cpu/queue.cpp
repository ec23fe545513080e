#include "kernels/src/cpu/queue.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "kernels/internal/errors.hpp"
#include "kernels/internal/resources.hpp"
#include "kernels/src/cpu/gemm.hpp"
#include "kernels/src/ops/bias_formula.hpp"

namespace matchstick::detail {
namespace {

Memory allocate_aligned(Index bytes) {
  constexpr Index cache_line = 64;
  return {std::aligned_alloc(cache_line, (bytes / cache_line + 1) * cache_line), std::free};
}

/// Computes a dense layer for one row of float32, and returns false for any other product. BLAS
/// would first repack all of the weights, which takes longer than this product does.
bool multiply_one_row(const Product& product) {
  const auto& [c, a, b] = std::tie(product.c, product.a, product.b);
  if (c.rows != 1 || c.scalar != Scalar::float32 || product.bias.empty() || product.alpha != 1 ||
      product.beta != 0 || !c.is_contiguous() || !a.is_contiguous() || b.row_stride != 1) {
    return false;
  }
  vectorized([&product] {
    const auto* const inputs = static_cast<const float*>(product.a.data);
    const auto* const bias = static_cast<const float*>(product.bias.data);
    const Index units = product.c.columns;
    const Index depth = product.a.columns;
    // Four sums at a time hide the latency of each. Past the end, the last unit is repeated.
    for (Index first = 0; first < units; first += 4) {
      const auto unit = [&](Index k) { return std::min(first + k, units - 1); };
      const auto weights = [&](Index k) {
        return static_cast<const float*>(product.b.data) + unit(k) * product.b.column_stride;
      };
      const std::array rows{weights(0), weights(1), weights(2), weights(3)};
      float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
      for (Index i = 0; i < depth; ++i) {
        s0 += inputs[i] * rows[0][i];
        s1 += inputs[i] * rows[1][i];
        s2 += inputs[i] * rows[2][i];
        s3 += inputs[i] * rows[3][i];
      }
      for (Index k = 0; const float sum : {s0, s1, s2, s3}) {
        const Index j = unit(k++);
        static_cast<float*>(product.c.data)[j] = AddBias{product.relu}(sum, bias[j]);
      }
    }
  });
  return true;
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
  if (multiply_one_row(product)) return true;
  gemm_on_cpu(pool_, product);
  return false;
}

}  // namespace matchstick::detail
