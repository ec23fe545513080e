#include "kernels/internal/backend.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick {

Stream::Stream(Device device, Threads threads)
    : device_(device), queue_(detail::backend_for(device).open(device, threads.count)) {}

Stream::Stream(Device device, CUstream_st* borrowed)
    : device_(device), queue_(detail::backend_for(device).borrow(device, borrowed)) {}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

CUstream_st* Stream::cuda_handle() const { return queue_->cuda_handle(); }

void Stream::synchronize() { queue_->synchronize(); }

void Stream::wait_for(Stream& other) {
  if (&other == this) return;
  if (device_ == other.device_) {
    queue_->wait_for(other.cuda_handle());
  } else {
    other.synchronize();
  }
}

void transfer(Stream& stream, View to, ConstView from) {
  const detail::Checks checks("transfer(to, from)");
  checks.shape(1, from, to.rows, to.columns);
  checks.scalar(1, from, to.scalar);
  checks.no_overlap(to, 1, from);
  int position = 0;
  for (const ConstView view : {ConstView(to), from}) {
    if (view.device.is_cuda()) checks.device(position, view, stream);
    if ((view.columns > 1 && view.column_stride != 1) ||
        (view.rows > 1 && view.row_stride < view.columns)) {
      checks.reject(position, "must have adjacent columns and rising rows; ops::copy takes any");
    }
    ++position;
  }
  if (to.empty()) return;
  const Index size = size_of(to.scalar);
  if (to.is_contiguous() && from.is_contiguous()) {
    const Index bytes = to.size() * size;
    stream.queue().copy_rows(to.data, bytes, from.data, bytes, 1, bytes);
  } else {
    stream.queue().copy_rows(to.data, to.row_stride * size, from.data, from.row_stride * size,
                             to.rows, to.columns * size);
  }
}

}  // namespace matchstick
