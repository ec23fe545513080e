// The CUDA back end: it finds the GPUs, and allocates their memory and their streams.

#include <string>

#include "kernels/src/cuda/queue.hpp"

namespace matchstick::detail {
namespace {

/// All of the library's kernels are compiled for the same architectures, so they load on a GPU if
/// this one does. It is never launched.
__global__ void probe_kernel() {}

class CudaBackend final : public Backend {
 public:
  CudaBackend() noexcept { cuda_backend = this; }

  int device_count() const override {
    static const int count = [] {
      int found = 0;
      return cudaGetDeviceCount(&found) == cudaSuccess ? found : 0;  // It fails without a driver.
    }();
    return count;
  }

  DeviceInfo info(Device device) const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device.index()), "describe the GPU");
    return {properties.name, properties.major * 10 + properties.minor};
  }

  /// Only the driver knows which machine code and which PTX a GPU accepts, so this loads a kernel.
  std::string why_unusable(Device device) const override try {
    const DeviceScope scope(device);
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel);
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
        status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound) {
      cudaGetLastError();
      const auto [model, capability] = info(device);
      const std::string number = std::to_string(capability);
      return "this build has no code that the driver can load for the " + model + " (sm_" + number +
             "); build with -DCMAKE_CUDA_ARCHITECTURES=" + number + (capability == 90 ? "a" : "");
    }
    check(status, "load a kernel");
    return {};
  } catch (const Error& error) {
    return error.what();  // For example, another process has the GPU to itself.
  }

  Memory allocate(Device device, Index bytes) const override {
    const DeviceScope scope(device);
    void* start = nullptr;
    const cudaError_t status = cudaMalloc(&start, bytes);
    Memory memory(start, [](void* pointer) { Destroyer<cudaFree>()(pointer); });
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return memory;
    }
    check(status, "allocate memory");
    // The legacy default stream would wait for other threads' streams, so this avoids it.
    check(cudaMemsetAsync(start, 0, bytes, cudaStreamPerThread), "clear memory");
    check(cudaStreamSynchronize(cudaStreamPerThread), "clear memory");
    return memory;
  }

  Memory allocate_pinned(Device device, Index bytes) const override {
    const DeviceScope scope(device);
    void* start = nullptr;
    check(cudaMallocHost(&start, bytes), "allocate pinned memory");
    return {start, [](void* pointer) { Destroyer<cudaFreeHost>()(pointer); }};
  }

  Index free_bytes(Device device) const override {
    const DeviceScope scope(device);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure the free memory");
    return static_cast<Index>(free);
  }

  std::unique_ptr<Queue> open(Device device, int /*threads*/) const override {
    return std::make_unique<CudaQueue>(device);
  }

  std::unique_ptr<Queue> borrow(Device device, CUstream_st* stream) const override {
    return std::make_unique<CudaQueue>(device, stream);
  }
};

const CudaBackend backend;

}  // namespace
}  // namespace matchstick::detail
