// Working on a caller's own CUDA stream and memory.

#include <cuda_runtime.h>

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

class CallersStream : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped() || HasFailure()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    if (handle != nullptr) cudaStreamDestroy(handle);
  }

  cudaStream_t handle = nullptr;
};

TEST_F(CallersStream, StepReadsDeviceBatchesInItsOrder) {
  const Config config = Config::parse(R"({"loss": "cross_entropy", "schedule": "constant",
                                          "training": {"batch_size": 40}})");
  const Problem problem(Task::classification, 400, 7, 3);
  Trainer from_host(config, StepPlan{7, 3, 10});
  Trainer from_device(config, StepPlan{7, 3, 10});
  Stream stream(Device::cuda(), handle);
  Buffer inputs(Device::cuda(), Scalar::float32, 40, 7);
  Buffer targets(Device::cuda(), Scalar::int32, 40, 1);
  Buffer delay(Device::cuda(), Scalar::float32, 4'000, 4'000);
  for (Index first = 0; first < 400; first += 40) {
    const ConstView x = problem.inputs.view().slice_rows(first, 40);
    const ConstView y = problem.targets.view().slice_rows(first, 40);
    from_host.step(x, y);
    transfer(stream, inputs.view(), x);
    transfer(stream, targets.view(), y);
    // The batch is right only between these two, and the first of them runs late.
    ops::multiply(stream, inputs.view(), inputs.view(), -1);
    for (int i = 0; i < 20; ++i) ops::exp(stream, delay.view(), delay.view());
    ops::multiply(stream, inputs.view(), inputs.view(), -1);
    from_device.step(inputs.view(), targets.view(), handle);
    ops::fill(stream, inputs.view(), 0);
  }
  EXPECT_EQ(from_device.recent_loss(), from_host.recent_loss());
  EXPECT_EQ(weights_of(from_device.model()), weights_of(from_host.model()));

  Trainer scaling(config, problem.data());
  EXPECT_REJECTS(scaling.step(inputs.view(), targets.view(), handle), "is not preprocessed");
}

TEST_F(CallersStream, OperationsDoNotWaitSoTheyCanBeCaptured) {
  Stream stream(Device::cuda(), handle);
  const Buffer a = upload(stream, Scalar::float32, 2, 4, {1, 0, 2, 0, 3, 0, 4, 0});
  Buffer c(Device::cuda(), Scalar::float32, 2, 2);
  Buffer total(Device::cuda(), Scalar::float32, 1, 1);
  const ConstView spaced = a.view().slice_columns(0, 2, 2);

  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  ops::matmul(stream, c.view(), spaced, spaced);
  ops::add(stream, c.view(), c.view(), 1);
  ops::sum(stream, total.view(), c.view());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  EXPECT_EQ(download(stream, total.view())[0], 0);

  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(executable, handle), cudaSuccess);
  EXPECT_EQ(download(stream, total.view())[0], 58);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace matchstick::test
