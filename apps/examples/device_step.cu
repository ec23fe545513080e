// Trains on batches that a kernel of the program's own makes on the GPU, in the order of its own
// stream. No batch visits the host, and the loop never waits.

#include <cuda_runtime.h>

#include <iomanip>
#include <iostream>
#include <matchstick/matchstick.hpp>
#include <stdexcept>

namespace ms = matchstick;

constexpr int rows = 256;
constexpr int steps = 3000;

/// Points in a square, each with the target x y + 1.
__global__ void make_batch(float* inputs, float* targets, int step) {
  const int row = threadIdx.x;
  const float x = inputs[2 * row] = sinf(step * rows + row);
  const float y = inputs[2 * row + 1] = sinf(0.37F * (step * rows + row));
  targets[row] = x * y + 1;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main() try {
  const auto config = ms::Config::parse(R"({
    "model": {"layers": [{"type": "dense", "units": 64}, "swish", "dense"]},
    "loss": "mse",
    "optimizer": {"type": "adam", "learning_rate": 0.02},
    "training": {"device": "cuda", "batch_size": 256}
  })");
  ms::Trainer trainer(config, ms::StepPlan{.inputs = 2, .outputs = 1, .steps = steps});

  cudaStream_t stream = nullptr;
  float* inputs = nullptr;
  float* targets = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&inputs, 2 * rows * sizeof(float)));
  check(cudaMalloc(&targets, rows * sizeof(float)));

  const ms::Device gpu = ms::Device::cuda();
  for (int step = 0; step < steps; ++step) {
    make_batch<<<1, rows, 0, stream>>>(inputs, targets, step);
    trainer.step({inputs, rows, 2, gpu}, {targets, rows, 1, gpu}, stream);
  }
  check(cudaStreamSynchronize(stream));

  std::cout << "0.5 times 0.8, plus 1, is " << std::setprecision(2)
            << trainer.model().predict(std::vector{0.5F, 0.8F})[0] << '\n';
  check(cudaFree(inputs));
  check(cudaFree(targets));
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
