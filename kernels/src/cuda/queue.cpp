#include "kernels/src/cuda/queue.hpp"

#include "kernels/src/cuda/blas.hpp"

namespace matchstick::detail {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend() noexcept { cuda_backend = this; }

  int device_count() const override {
    static const int count = [] {
      int found = 0;
      return cudaGetDeviceCount(&found) == cudaSuccess ? found : 0;  // no driver means no GPU
    }();
    return count;
  }

  DeviceInfo info(Device device) const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device.index()), "describe the GPU");
    return {properties.name, properties.major * 10 + properties.minor};
  }

  Memory allocate(Device device, Index bytes) const override {
    const DeviceScope scope(device);
    void* start = nullptr;
    const cudaError_t status = cudaMalloc(&start, bytes);
    Memory memory(start, [](void* pointer) { cudaFree(pointer); });
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return memory;
    }
    check(status, "allocate memory");
    // Not on the default stream, which would wait for other threads' work.
    check(cudaMemsetAsync(start, 0, bytes, cudaStreamPerThread), "clear memory");
    check(cudaStreamSynchronize(cudaStreamPerThread), "clear memory");
    return memory;
  }

  Memory allocate_pinned(Device device, Index bytes) const override {
    const DeviceScope scope(device);
    void* start = nullptr;
    check(cudaMallocHost(&start, bytes), "allocate pinned memory");
    return {start, [](void* pointer) { cudaFreeHost(pointer); }};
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

CudaQueue::CudaQueue(Device device, cudaStream_t borrowed) : device_(device), stream_(borrowed) {
  const DeviceScope scope(device);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  event_.reset(event);
  void* workspace = nullptr;
  check(cudaMalloc(&workspace, workspace_bytes), "allocate a stream's workspace");
  workspace_.reset(workspace);
  blas_ = std::make_unique<Blas>(device, workspace, workspace_bytes);
}

CudaQueue::CudaQueue(Device device) : CudaQueue(device, nullptr) {
  const DeviceScope scope(device);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  owned_stream_.reset(stream_);
}

CudaQueue::~CudaQueue() { cudaStreamSynchronize(stream_); }

void CudaQueue::synchronize() {
  const DeviceScope scope(device_);
  check(cudaStreamSynchronize(stream_), "finish a stream's work");
}

void CudaQueue::order(cudaStream_t earlier, cudaStream_t later) {
  const DeviceScope scope(device_);
  check(cudaEventRecord(event_.get(), earlier), "record an event");
  check(cudaStreamWaitEvent(later, event_.get()), "wait for an event");
}

void CudaQueue::copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                          Index bytes) {
  const DeviceScope scope(device_);
  check(rows == 1 ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_)
                  : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows,
                                      cudaMemcpyDefault, stream_),
        "copy memory");
}

std::shared_ptr<void> CudaQueue::temporary(Index bytes) {
  const DeviceScope scope(device_);
  void* start = nullptr;
  check(cudaMallocAsync(&start, bytes, stream_), "allocate working space");
  return {start, [stream = stream_](void* pointer) { cudaFreeAsync(pointer, stream); }};
}

bool CudaQueue::multiply(const Product& product) {
  const DeviceScope scope(device_);
  return blas_->multiply(stream_, product);
}

std::function<void()> CudaQueue::record(std::function<void()> work) {
  const DeviceScope scope(device_);
  // Relaxed, so that the work may load kernels, and other threads may go on allocating.
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "begin a graph");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream_, &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  if (failure) {
    cudaGetLastError();
    std::rethrow_exception(failure);
  }
  check(status, "capture a graph");

  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, captured, 0), "instantiate a graph");
  const std::shared_ptr<CUgraphExec_st> executable(instance, Destroyer<cudaGraphExecDestroy>());
  return [executable, device = device_, stream = stream_] {
    const DeviceScope launch_scope(device);
    check(cudaGraphLaunch(executable.get(), stream), "launch a graph");
  };
}

}  // namespace matchstick::detail
