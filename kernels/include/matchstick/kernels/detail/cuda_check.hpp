#pragma once

#include <cuda_runtime_api.h>

#include <matchstick/kernels/device.hpp>
#include <matchstick/kernels/error.hpp>
#include <string>

namespace matchstick::detail {

inline void check(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // This clears the error, so that the next call doesn't report it again.
  throw Error(std::string("CUDA failed to ") + operation + ": " + cudaGetErrorString(status));
}

/// Keeps this thread's CUDA calls out of other threads' stream captures. Without it, an allocation
/// or a wait here would fail, and would invalidate any capture in the default, global mode.
class RelaxedCaptureScope {
 public:
  RelaxedCaptureScope() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
  RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;
  ~RelaxedCaptureScope() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Surrounds our calls to CUDA. It makes a GPU current, and restores the caller's GPU afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(Device device) : wanted_(device.index()) {
    check(cudaGetDevice(&previous_), "find the current device");
    if (previous_ != wanted_) check(cudaSetDevice(wanted_), "select a device");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ != wanted_) cudaSetDevice(previous_);
  }

 private:
  RelaxedCaptureScope relaxed_;
  int wanted_;
  int previous_ = 0;
};

}  // namespace matchstick::detail
