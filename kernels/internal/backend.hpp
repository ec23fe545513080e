#pragma once

// What a device must provide, apart from its kernels (see ops/launch.hpp).

#include <functional>
#include <matchstick/kernels/stream.hpp>
#include <memory>
#include <string>

namespace matchstick::detail {

using Memory = std::unique_ptr<void, void (*)(void*)>;

/// c = alpha a b + beta c, then the bias added to each row, then ReLU.
struct Product {
  View c;
  ConstView a;
  ConstView b;
  double alpha = 1;
  double beta = 0;
  ConstView bias;  ///< empty, or one contiguous row of c's type
  bool relu = false;
  bool tf32 = false;  ///< lets tensor cores round float32 operands
};

/// The device's side of a `Stream`.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual CUstream_st* cuda_handle() const { return nullptr; }
  virtual void synchronize() {}
  /// Makes later work here wait for a CUDA stream's work so far.
  virtual void wait_for(CUstream_st* /*other*/) {}
  /// Makes a CUDA stream's later work wait for the work here so far.
  virtual void hold_back(CUstream_st* /*other*/) {}
  /// Copies rows of `bytes` each. Pitches are in bytes.
  virtual void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                         Index bytes) = 0;
  /// Memory that is taken and released in the order of the stream's work.
  virtual std::shared_ptr<void> temporary(Index bytes) = 0;
  /// Multiplies matrices that BLAS can address, with c in row order. Returns whether it also
  /// applied the bias and ReLU.
  virtual bool multiply(const Product& product) = 0;
  /// Returns a function that enqueues what `work` enqueues. On a GPU that function launches one
  /// CUDA graph, or is `work` itself if the stream capture was invalidated.
  virtual std::function<void()> record(std::function<void()> work) { return work; }
};

struct DeviceInfo {
  std::string model;
  int compute_capability = 0;  ///< 90 for sm_90, and 0 for the CPU
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual int device_count() const = 0;
  virtual DeviceInfo info(Device device) const = 0;
  /// Says why this program can't run its kernels on a device that exists, and what would help. The
  /// result is empty if it can.
  virtual std::string why_unusable(Device /*device*/) const { return {}; }
  /// Zeros, or null if there is no room.
  virtual Memory allocate(Device device, Index bytes) const = 0;
  /// Host memory that the device can copy from in the background.
  virtual Memory allocate_pinned(Device device, Index bytes) const {
    return allocate(device, bytes);
  }
  virtual Index free_bytes(Device device) const = 0;
  virtual std::unique_ptr<Queue> open(Device device, int threads) const = 0;
  virtual std::unique_ptr<Queue> borrow(Device device, CUstream_st* stream) const = 0;
};

const Backend& cpu_backend();

/// Set before main() by the CUDA back end, in programs that link it.
inline const Backend* cuda_backend = nullptr;

/// Throws, with the reason, if the device can't be used.
const Backend& backend_for(Device device);

/// Returns the first GPU that can run this program's kernels, or the CPU if none can. The search
/// starts at the index `first` and wraps round, so that several processes can spread over the GPUs.
Device first_usable_device(int first = 0);

/// Says why `first_usable_device()` is the CPU.
std::string why_no_gpu();

}  // namespace matchstick::detail
