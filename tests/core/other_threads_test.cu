// Training beside a thread that makes CUDA calls of its own.

#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "kernels/internal/backend.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

/// Repeats some CUDA calls on a thread of its own, and counts the rounds in which one failed.
class BusyThread {
 public:
  explicit BusyThread(const std::function<bool()>& calls)
      : thread_([this, calls] {
          do {
            if (!calls()) ++failures_;
            ++rounds_;
            // Without a pause, this thread would hardly ever let go of the driver's lock.
            std::this_thread::sleep_for(std::chrono::microseconds(100));
          } while (!done_);
        }) {
    while (rounds_ == 0) std::this_thread::yield();
  }
  ~BusyThread() { finish(); }

  /// Stops the thread, and returns the number of failed rounds.
  int finish() {
    done_ = true;
    if (thread_.joinable()) thread_.join();
    return failures_;
  }

 private:
  std::atomic<bool> done_ = false;
  std::atomic<int> rounds_ = 0;
  int failures_ = 0;
  std::thread thread_;
};

bool allocate_and_use_legacy_stream() {
  void* memory = nullptr;
  char byte = 0;
  return cudaMalloc(&memory, 1024) == cudaSuccess && cudaMemset(memory, 7, 1024) == cudaSuccess &&
         cudaMemcpy(&byte, memory, 1, cudaMemcpyDeviceToHost) == cudaSuccess &&
         cudaFree(memory) == cudaSuccess && byte == 7;
}

bool also_synchronize_device() {
  const bool synchronized = cudaDeviceSynchronize() == cudaSuccess;
  return allocate_and_use_legacy_stream() && synchronized;
}

/// The parameter is the engine.
class OtherThreads : public OnGpu, public testing::WithParamInterface<std::string> {
 protected:
  static Config config() {
    return Config::parse(R"({"loss": "cross_entropy", "schedule": "constant", "training":
        {"batch_size": 40, "epochs": 3, "device": "cuda", "engine": ")" +
                         GetParam() + R"("}})");
  }

  /// The batches have many sizes, since each size would need a graph of its own.
  std::vector<double> stepped(Trainer trainer) const {
    for (Index step = 0; step < 200; ++step) {
      const Index rows = 1 + step % 40;
      trainer.step(problem_.inputs.view().slice_rows(step, rows),
                   problem_.targets.view().slice_rows(step, rows));
    }
    return weights_of(trainer.model());
  }

  std::vector<double> fitted() const {
    Trainer trainer(config(), problem_.data());
    trainer.fit();
    return weights_of(trainer.model());
  }

 private:
  Problem problem_{Task::classification, 2'000, 7, 3};
};

INSTANTIATE_TEST_SUITE_P(, OtherThreads, testing::Values("layered", "fused"),
                         [](const auto& test) { return test.param; });

TEST_P(OtherThreads, AndStepDoNotDisturbEachOther) {
  const StepPlan plan{7, 3, 200};
  const std::vector<double> alone = stepped({config(), plan});
  Trainer trainer(config(), plan);
  BusyThread other(also_synchronize_device);
  EXPECT_EQ(stepped(std::move(trainer)), alone);
  EXPECT_EQ(other.finish(), 0);
}

TEST_P(OtherThreads, AndFitDoNotDisturbEachOther) {
  const std::vector<double> alone = fitted();
  // The layered engine must capture its stream, during which CUDA refuses a cudaDeviceSynchronize.
  BusyThread other(GetParam() == "fused" ? also_synchronize_device
                                         : allocate_and_use_legacy_stream);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(fitted(), alone);
  EXPECT_EQ(other.finish(), 0);
}

TEST_P(OtherThreads, CannotBreakFitBySynchronizingTheDevice) {
  const std::vector<double> alone = fitted();
  const BusyThread other(also_synchronize_device);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(fitted(), alone);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_P(OtherThreads, KeepTheirOwnCaptureWhileWeTrain) {
  const std::vector<double> alone = fitted();
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  std::thread([&] { EXPECT_NO_THROW(EXPECT_EQ(fitted(), alone)); }).join();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

using Recording = OnGpu;

TEST_F(Recording, FallsBackToDirectLaunchesIfAnotherThreadInvalidatesTheCapture) {
  Stream stream(Device::cuda());
  Buffer count(stream.device(), Scalar::float32, 1, 1);
  cudaError_t interruption = cudaSuccess;
  const std::function<void()> add_two = stream.queue().record([&] {
    ops::add(stream, count.view(), count.view(), 1);
    if (interruption == cudaSuccess)
      std::thread([&] { interruption = cudaDeviceSynchronize(); }).join();
    ops::add(stream, count.view(), count.view(), 1);
  });
  ASSERT_EQ(interruption, cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(download(stream, count.view())[0], 0);
  add_two();
  add_two();
  EXPECT_EQ(download(stream, count.view())[0], 4);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

}  // namespace
}  // namespace matchstick::test
