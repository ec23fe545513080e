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

TEST_F(CallersStream, PredictionsOnTheDeviceCanBeRecordedInItsGraph) {
  const Config config =
      Config::parse(R"({"loss": "mse", "training": {"batch_size": 40, "epochs": 2},
      "model": {"layers": [{"type": "dense", "units": 16}, "relu", "dense"]}})");
  const Problem problem(Task::regression, 40, 7, 3);
  Trainer ensemble(Config(config).set("training.ensemble", "2"), problem.data());
  ensemble.fit();
  const Model model = ensemble.model(Device::cuda());
  Trainer live(config, StepPlan{7, 3, 10});

  Stream stream(Device::cuda(), handle);
  Buffer rows(Device::cuda(), Scalar::float32, 40, 7);
  Buffer of_model(Device::cuda(), Scalar::float32, 40, 3);
  Buffer of_trainer(Device::cuda(), Scalar::float32, 40, 3);
  stream.synchronize();
  // An allocation, a wait or a copy from the host would invalidate this capture.
  ASSERT_EQ(cudaStreamBeginCapture(handle, cudaStreamCaptureModeGlobal), cudaSuccess);
  model.predict(rows.view(), of_model.view(), handle);
  live.predict(rows.view(), of_trainer.view(), handle);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(handle, &graph), cudaSuccess);
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);

  transfer(stream, rows.view(), problem.inputs.view());
  const auto expected = [&](const Model& on_cpu) {
    const std::vector<float> values = on_cpu.predict(problem.inputs.view());
    return std::vector<double>(values.begin(), values.end());
  };
  for (int step = 0; step < 2; ++step) {
    live.step(problem.inputs.view(), problem.targets.view());
    const Model now = live.model();
    ASSERT_EQ(cudaGraphLaunch(executable, handle), cudaSuccess);
    EXPECT_TRUE(close(download(stream, of_model.view()), expected(ensemble.model()), 1e-5, 1e-5));
    EXPECT_TRUE(close(download(stream, of_trainer.view()), expected(now), 1e-5, 1e-5));
  }
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_F(CallersStream, PredictionsOnTheDeviceEncodeRawRowsAsTheHostDoes) {
  std::vector<double> raw = random_values(900, 5);
  for (std::size_t i = 0; i < raw.size(); i += 3) {
    raw[i + 1] =
        i % 7 == 0 ? NAN : static_cast<double>(i % 11);  // It gets bins and a flag for gaps.
    raw[i + 2] = raw[i] > 0 ? 1 : 0;
  }
  const ConstView all(raw.data(), 300, 3);
  Trainer trainer(Config::parse(R"({"training": {"epochs": 2}})"),
                  {all.slice_columns(0, 2), all.slice_columns(2, 1)});
  trainer.fit();
  const std::vector<float> expected = trainer.model().predict(all.slice_columns(0, 2));

  Stream stream(Device::cuda(), handle);
  raw[3] = INFINITY;
  const Buffer rows = upload(stream, Scalar::float64, 300, 3, raw);
  Buffer out(Device::cuda(), Scalar::float64, 300, 2);
  trainer.model(Device::cuda()).predict(rows.view().slice_columns(0, 2), out.view(), handle);
  std::vector<double> wanted(expected.begin(), expected.end());
  wanted[2] = wanted[3] = NAN;
  EXPECT_TRUE(close(download(stream, out.view()), wanted, 1e-5, 1e-5));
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
