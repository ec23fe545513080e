#pragma once

#include <matchstick/kernels/view.hpp>
#include <memory>

struct CUstream_st;  // A cudaStream_t is a pointer to this type.

namespace matchstick {

namespace detail {
class Queue;
}

/// The most threads that a stream on the CPU uses. A count of 0 means one for each core that the
/// affinity mask and the CPU quota allow.
struct Threads {
  int count = 0;
};

/// Runs operations on one device, in order. On a GPU a call returns without waiting; on the CPU
/// it returns when the work is done. One thread at a time may use a stream.
class Stream {
 public:
  /// Makes a new stream.
  explicit Stream(Device device = {}, Threads threads = {});
  /// Works on the caller's `cudaStream_t`, which must outlive this object.
  Stream(Device device, CUstream_st* borrowed);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  Device device() const { return device_; }
  /// Returns the `cudaStream_t`, or null on the CPU.
  CUstream_st* cuda_handle() const;
  /// Blocks until all work so far is done.
  void synchronize();
  /// Makes this stream's later work wait for the work that `other` has been given so far. It
  /// blocks the caller only if the two streams are on different devices.
  void wait_for(Stream& other);

  /// Returns the back end's queue, which is only for Matchstick's own use.
  detail::Queue& queue() const { return *queue_; }

 private:
  Device device_;
  std::unique_ptr<detail::Queue> queue_;
};

/// Copies between the CPU and the stream's device, or within either. The views must have the same
/// shape and type, and a column stride of 1. Synchronize before reading the result on the CPU.
void transfer(Stream& stream, View to, ConstView from);

}  // namespace matchstick
