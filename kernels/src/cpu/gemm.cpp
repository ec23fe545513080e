#include "kernels/src/cpu/gemm.hpp"

#include <cblas.h>
#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <vector>

#include "kernels/internal/errors.hpp"
#include "kernels/internal/openblas.hpp"
#include "kernels/src/runtime/blas_layout.hpp"

// OpenBLAS exports these, but its headers don't declare them.
extern "C" {
extern int blas_cpu_number;
extern int blas_num_threads;
void* blas_memory_alloc(int position);
void blas_memory_free(void* buffer);
}

namespace matchstick::detail {
namespace {

/// OpenBLAS maps a buffer of up to this size for each product that runs at the same time as the
/// others, and keeps it. If the mapping fails, it tries again for ever.
constexpr Index blas_buffer_bytes = Index{129} << 20;

/// Makes OpenBLAS map its buffers while they are known to fit, and returns their number. They take
/// at most a quarter of what `ulimit -v` leaves. Without such a limit, none need be reserved.
std::size_t reserve_blas_buffers() {
  const Index room = available_address_space();
  if (room == unlimited) return 0;
  if (room < blas_buffer_bytes) {
    fail("out of memory: OpenBLAS needs {} MiB, but the memory limit (ulimit -v or -d) leaves {}",
         blas_buffer_bytes >> 20, room >> 20);
  }
  std::vector<void*> buffers(std::clamp<Index>(room / blas_buffer_bytes / 4, 1, available_cores()));
  for (void*& buffer : buffers) buffer = blas_memory_alloc(0);
  for (void* buffer : buffers) blas_memory_free(buffer);
  return buffers.size();
}

/// Prepares the calling thread for a product. Under a memory limit it returns the lock of one
/// reserved buffer, so that no more products run at once than there are buffers.
std::unique_lock<std::mutex> enter_openblas() {
  static std::vector<std::mutex> buffer_locks(reserve_blas_buffers());
  thread_local const std::size_t thread_number = [] {
    static std::mutex mutex;
    static std::size_t threads = 0;
    const std::scoped_lock lock(mutex);
    openblas_set_num_threads(1);  // The OpenMP build keeps this setting for each thread.
    return threads++;
  }();
  if (buffer_locks.empty()) return {};
  return std::unique_lock(buffer_locks[thread_number % buffer_locks.size()]);
}

template <class T, class Gemm>
void call_gemm(Gemm gemm, const Product& product, View c, ConstView a, ConstView b) {
  const auto order = [](ConstView view) { return in_row_order(view) ? CblasNoTrans : CblasTrans; };
  const auto narrow = [](Index size) { return static_cast<blasint>(size); };
  const std::unique_lock lock = enter_openblas();
  gemm(CblasRowMajor, order(a), order(b), narrow(c.rows), narrow(c.columns), narrow(a.columns),
       static_cast<T>(product.alpha), static_cast<const T*>(a.data), narrow(pitch_of(a)),
       static_cast<const T*>(b.data), narrow(pitch_of(b)), static_cast<T>(product.beta),
       static_cast<T*>(c.data), narrow(pitch_of(c)));
}

}  // namespace

bool start_openblas_without_threads() {
  blas_cpu_number = 1;
  blas_num_threads = 1;
  if (openblas_get_parallel() != OPENBLAS_OPENMP) return true;
  // The C++ library can't read files yet, so the test is to map that much.
  void* const probe =
      mmap(nullptr, blas_buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return probe != MAP_FAILED && munmap(probe, blas_buffer_bytes) == 0;
}

void gemm_on_cpu(ThreadPool& pool, const Product& product) {
  const View& c = product.c;
  const Index depth = product.a.columns;
  if (std::max({c.rows, c.columns, depth, pitch_of(c), pitch_of(product.a), pitch_of(product.b)}) >
      std::numeric_limits<blasint>::max()) {
    reject("matmul: BLAS on the CPU takes no dimension or stride past 2^31 - 1");
  }
  enter_openblas();  // The buffers are reserved before new threads take any of the room.

  // Each part is a whole number of groups of rows or columns, to suit the tiles of BLAS kernels.
  constexpr Index group = 16;
  constexpr Index multiplications_per_thread = 100'000;
  const bool by_rows = c.rows >= c.columns;
  const Index length = by_rows ? c.rows : c.columns;
  const Index multiplications_per_group = group * (c.size() / length) * depth;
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
  pool.divide(divide_up(length, group), multiplications_per_thread / multiplications_per_group + 1,
              multiply_part);
}

}  // namespace matchstick::detail
