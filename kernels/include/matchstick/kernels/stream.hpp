#pragma once

#include <matchstick/kernels/view.hpp>
#include <memory>

struct CUstream_st;  // cudaStream_t is a pointer to this

namespace matchstick {

namespace detail {
class Queue;
}

/// The most threads that a stream on the CPU uses; 0 means one per core.
struct Threads {
  int count = 0;
};

/// Runs operations on one device, in order. On a GPU a call returns without waiting; on the CPU
/// it returns when the work is done. One thread at a time may use a stream.
class Stream {
 public:
  /// Makes a new stream. The first matrix product on the CPU sets OpenBLAS to one thread for the
  /// whole process, since the stream's own threads divide the work.
  explicit Stream(Device device = {}, Threads threads = {});
  /// Works on the caller's `cudaStream_t`, which must outlive this object.
  Stream(Device device, CUstream_st* borrowed);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  Device device() const { return device_; }
  /// The `cudaStream_t`, or null on the CPU.
  CUstream_st* cuda_handle() const;
  /// Blocks until all work so far is done.
  void synchronize();
  /// Makes later work here wait for what `other` holds now. On one device it
  /// doesn't block the caller.
  void wait_for(Stream& other);

  /// The back end, for Matchstick's own use.
  detail::Queue& queue() const { return *queue_; }

 private:
  Device device_;
  std::unique_ptr<detail::Queue> queue_;
};

/// Copies between the CPU and the stream's device, or within either. The views have one shape and
/// type, and adjacent columns. Synchronize before reading the result on the CPU.
void transfer(Stream& stream, View to, ConstView from);

}  // namespace matchstick
