#pragma once

#include <matchstick/kernels/detail/cuda_check.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/src/cuda/handles.hpp"

namespace matchstick::detail {

class Blas;

using CudaGraph = Owned<cudaGraph_t, cudaGraphDestroy>;

/// A CUDA stream, with the event, the workspace and the cuBLASLt plans that go with it.
class CudaQueue final : public Queue {
 public:
  static constexpr Index workspace_bytes = Index{32} << 20;

  /// Creates a stream, which the queue owns.
  explicit CudaQueue(Device device);
  CudaQueue(Device device, cudaStream_t borrowed);
  ~CudaQueue() override;

  CUstream_st* cuda_handle() const override { return stream_; }
  void synchronize() override;
  void wait_for(CUstream_st* other) override { order(other, stream_); }
  void hold_back(CUstream_st* other) override { order(stream_, other); }
  void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                 Index bytes) override;
  std::shared_ptr<void> temporary(Index bytes) override;
  bool multiply(const Product& product) override;
  std::function<void()> record(std::function<void()> work) override;

  /// Returns the queue of a stream that is on a GPU.
  static CudaQueue& of(Stream& stream) { return static_cast<CudaQueue&>(stream.queue()); }
  /// Returns memory that one operation at a time may use for its partial results.
  void* workspace() const { return workspace_.get(); }
  /// Instantiates a graph, and returns a function that launches it on this stream.
  std::function<void()> launcher_of(const CudaGraph& graph) const;

 private:
  void order(cudaStream_t earlier, cudaStream_t later);

  Device device_;
  Owned<cudaStream_t, cudaStreamDestroy> owned_stream_;
  cudaStream_t stream_;
  Owned<cudaEvent_t, cudaEventDestroy> event_;
  Owned<void*, cudaFree> workspace_;
  std::unique_ptr<Blas> blas_;
};

}  // namespace matchstick::detail
