#pragma once

// A back end gives a device its memory and streams. Its kernels are registered in ops/launch.hpp.

#include <functional>
#include <matchstick/kernels/stream.hpp>
#include <memory>
#include <string>

namespace matchstick::detail {

using Memory = std::unique_ptr<void, void (*)(void*)>;

/// Describes c = alpha a b + beta c, after which the bias is added to each row and ReLU is applied.
struct Product {
  View c;
  ConstView a;
  ConstView b;
  double alpha = 1;
  double beta = 0;
  ConstView bias;  ///< This is empty, or one contiguous row of c's type.
  bool relu = false;
  bool tf32 = false;  ///< This lets tensor cores round float32 operands.
};

/// The device's side of a `Stream`.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual CUstream_st* cuda_handle() const { return nullptr; }
  virtual void synchronize() {}
  /// Makes this queue's later work wait for the work that `other` has been given so far.
  virtual void wait_for(CUstream_st* /*other*/) {}
  /// Makes the later work of `other` wait for the work that this queue has been given so far.
  virtual void hold_back(CUstream_st* /*other*/) {}
  /// Copies rows of `bytes` each. Pitches are in bytes.
  virtual void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                         Index bytes) = 0;
  /// Returns memory that is allocated and released in the order of the stream's work.
  virtual std::shared_ptr<void> temporary(Index bytes) = 0;
  /// Multiplies matrices that BLAS can address, where c is row-major. Returns whether it also
  /// applied the bias and ReLU.
  virtual bool multiply(const Product& product) = 0;
  /// Returns a function that enqueues what `work` enqueues. On a GPU that function launches one
  /// CUDA graph, or is `work` itself if the stream capture was invalidated.
  virtual std::function<void()> record(std::function<void()> work) { return work; }
};

struct DeviceInfo {
  std::string model;
  int compute_capability = 0;  ///< This is 90 for sm_90, and 0 for the CPU.
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual int device_count() const = 0;
  virtual DeviceInfo info(Device device) const = 0;
  /// Says why this program can't run its kernels on a device that exists, and what would help. The
  /// result is empty if it can.
  virtual std::string why_unusable(Device /*device*/) const { return {}; }
  /// Allocates zeroed memory, or returns null if there is no room.
  virtual Memory allocate(Device device, Index bytes) const = 0;
  /// Allocates host memory that the device can copy from asynchronously.
  virtual Memory allocate_pinned(Device device, Index bytes) const {
    return allocate(device, bytes);
  }
  virtual Index free_bytes(Device device) const = 0;
  virtual std::unique_ptr<Queue> open(Device device, int threads) const = 0;
  virtual std::unique_ptr<Queue> borrow(Device device, CUstream_st* stream) const = 0;
};

const Backend& cpu_backend();

/// The CUDA back end sets this before main(), in programs that link it.
inline const Backend* cuda_backend = nullptr;

/// Returns the device's back end, or throws with the reason if the device can't be used.
const Backend& backend_for(Device device);

/// Returns the first GPU that can run this program's kernels, or the CPU if none can. The search
/// starts at the index `first` and wraps round, so that several processes can spread over the GPUs.
Device first_usable_device(int first = 0);

/// Says why `first_usable_device()` is the CPU.
std::string why_no_gpu();

}  // namespace matchstick::detail
