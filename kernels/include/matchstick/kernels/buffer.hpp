#pragma once

#include <matchstick/kernels/view.hpp>
#include <memory>

namespace matchstick {

/// Owns a contiguous matrix on a device. It can be moved but not copied.
class Buffer {
 public:
  Buffer() = default;
  /// Allocates a matrix of zeros, and throws an `Error` if the device has no room for it.
  Buffer(Device device, Scalar scalar, Index rows, Index columns);

  View view() { return memory_ ? view_ : View(nullptr, view_.scalar, 0, 0, view_.device); }
  ConstView view() const { return const_cast<Buffer*>(this)->view(); }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, nullptr};
  View view_;
};

}  // namespace matchstick
