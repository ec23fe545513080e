#pragma once

#include <cuda_runtime_api.h>

#include <matchstick/kernels/device.hpp>
#include <matchstick/kernels/error.hpp>
#include <string>

namespace matchstick::detail {

inline void check(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next call doesn't report it again
  throw Error(std::string("CUDA failed to ") + operation + ": " + cudaGetErrorString(status));
}

/// Makes a GPU current, and gives the caller's own choice back afterwards.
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
  int wanted_;
  int previous_ = 0;
};

}  // namespace matchstick::detail
