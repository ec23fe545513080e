#include "kernels/src/cpu/queue.hpp"

#include <cblas.h>
#include <sys/resource.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

#include "kernels/internal/errors.hpp"
#include "kernels/src/ops/bias_formula.hpp"
#include "kernels/src/runtime/blas_layout.hpp"

namespace matchstick::detail {
namespace {

Memory allocate_aligned(Index bytes) {
  constexpr Index cache_line = 64;
  return {std::aligned_alloc(cache_line, (bytes / cache_line + 1) * cache_line), std::free};
}

template <class T, class Gemm>
void call_gemm(Gemm gemm, const Product& product, View c, ConstView a, ConstView b) {
  const auto order = [](ConstView view) { return in_row_order(view) ? CblasNoTrans : CblasTrans; };
  const auto narrow = [](Index size) { return static_cast<blasint>(size); };
  gemm(CblasRowMajor, order(a), order(b), narrow(c.rows), narrow(c.columns), narrow(a.columns),
       static_cast<T>(product.alpha), static_cast<const T*>(a.data), narrow(pitch_of(a)),
       static_cast<const T*>(b.data), narrow(pitch_of(b)), static_cast<T>(product.beta),
       static_cast<T*>(c.data), narrow(pitch_of(c)));
}

/// A dense layer on one row of float32. BLAS would first repack all the weights, which takes longer
/// than the product. Returns false for any other product.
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

  /// What the system can spare without swapping, within the process's limit.
  Index free_bytes(Device /*device*/) const override {
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    auto most =
        static_cast<Index>(std::min<rlim_t>(limit.rlim_cur, std::numeric_limits<Index>::max()));
    std::ifstream figures("/proc/meminfo");
    figures.imbue(std::locale::classic());
    Index kibibytes = 0;
    for (std::string word; figures >> word;) {
      if (word == "MemAvailable:" && figures >> kibibytes) most = std::min(most, kibibytes * 1024);
    }
    return most;
  }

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

  // OpenBLAS's own threads cost more than they give on small shapes, so each of our threads
  // multiplies a part of c.
  static std::once_flag once;
  std::call_once(once, openblas_set_num_threads, 1);

  const View& c = product.c;
  const Index depth = product.a.columns;
  if (std::max({c.rows, c.columns, depth, pitch_of(c), pitch_of(product.a), pitch_of(product.b)}) >
      std::numeric_limits<blasint>::max()) {
    reject("matmul: BLAS on the CPU takes no dimension or stride past 2^31 - 1");
  }
  // Parts are whole groups of rows or columns, to suit the tiles of BLAS kernels.
  constexpr Index group = 16;
  constexpr Index products_per_thread = 100'000;
  const bool by_rows = c.rows >= c.columns;
  const Index length = by_rows ? c.rows : c.columns;
  const Index products_per_group = group * (c.size() / length) * depth;
  const auto multiply_part = [&](Index first_group, Index end_group) {
    const Index first = first_group * group;
    const Index count = std::min(end_group * group, length) - first;
    const View part = by_rows ? c.slice_rows(first, count) : c.slice_columns(first, count);
    const ConstView a = by_rows ? product.a.slice_rows(first, count) : product.a;
    const ConstView b = by_rows ? product.b : product.b.slice_columns(first, count);
    if (c.scalar == Scalar::float64) {
      call_gemm<double>(cblas_dgemm, product, part, a, b);
    } else {
      call_gemm<float>(cblas_sgemm, product, part, a, b);
    }
  };
  pool_.divide((length + group - 1) / group, products_per_thread / products_per_group + 1,
               multiply_part);
  return false;
}

}  // namespace matchstick::detail
