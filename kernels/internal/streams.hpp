#pragma once

// Work on a caller's views and stream.

#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/backend.hpp"

namespace matchstick::detail {

/// Runs `work` on `own` after what the caller's `cudaStream_t` holds, and makes that stream's later
/// work wait for it. The host doesn't wait, and a caller who is recording a graph records the work.
template <class Work>
void in_order_of(CUstream_st* callers, Stream& own, const Work& work) {
  own.queue().wait_for(callers);
  try {
    work();
  } catch (...) {
    own.queue().hold_back(callers);  // A recording can end only once its streams have joined.
    throw;
  }
  own.queue().hold_back(callers);
}

/// Copies between views of any strides and types, of which one may be on the CPU while the stream
/// is on a GPU. Only then does it allocate and wait.
inline void copy_across(Stream& stream, View to, ConstView from) {
  if (to.device == from.device) return ops::convert(stream, to, from);
  Stream host(Device::cpu(), Threads{1});
  const bool uploads = to.device.is_cuda();
  Buffer on_host({}, to.scalar, to.rows, to.columns);
  Buffer on_device(stream.device(), to.scalar, to.rows, to.columns);
  const View first = (uploads ? on_host : on_device).view();
  const View second = (uploads ? on_device : on_host).view();
  ops::convert(uploads ? host : stream, first, from);
  transfer(stream, second, first);
  stream.synchronize();
  ops::convert(uploads ? stream : host, to, second);
  stream.synchronize();
}

}  // namespace matchstick::detail
