#include "kernels/src/cuda/queue.hpp"

#include <exception>

#include "kernels/src/cuda/blas.hpp"

namespace matchstick::detail {

CudaQueue::CudaQueue(Device device, cudaStream_t borrowed) : device_(device), stream_(borrowed) {
  const DeviceScope scope(device);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  event_.reset(event);
  void* memory = nullptr;
  check(cudaMalloc(&memory, workspace_bytes), "allocate a stream's workspace");
  workspace_.reset(memory);
  blas_ = std::make_unique<Blas>(device, memory, workspace_bytes);
}

CudaQueue::CudaQueue(Device device) : CudaQueue(device, nullptr) {
  const DeviceScope scope(device);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  owned_stream_.reset(stream_);
}

CudaQueue::~CudaQueue() {
  const RelaxedCaptureScope relaxed;
  cudaStreamSynchronize(stream_);
}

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
  // The relaxed mode lets the work load kernels, and lets other threads go on allocating memory.
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "begin a graph");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream_, &captured);
  const CudaGraph graph(captured);
  cudaGetLastError();  // A failed capture is reported here, and not to the caller's next check.

  // In any mode, a cudaDeviceSynchronize on another thread invalidates the capture. Nothing has run
  // yet, and direct launches give the same results. A second try would disturb that thread again.
  if (status == cudaErrorStreamCaptureInvalidated) return work;
  if (failure) std::rethrow_exception(failure);
  check(status, "capture a graph");
  return launcher_of(graph);
}

std::function<void()> CudaQueue::launcher_of(const CudaGraph& graph) const {
  const DeviceScope scope(device_);
  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiateWithFlags(&instance, graph.get(), 0), "instantiate a graph");
  const std::shared_ptr<CUgraphExec_st> executable(instance, Destroyer<cudaGraphExecDestroy>());
  return [executable, device = device_, stream = stream_] {
    const DeviceScope launch_scope(device);
    check(cudaGraphLaunch(executable.get(), stream), "launch a graph");
  };
}

}  // namespace matchstick::detail
