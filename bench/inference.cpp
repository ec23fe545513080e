// Prints the microseconds that `Trainer::predict` takes for 2^20 rows of the field workload's
// network, from and to float32 buffers on the GPU. The argument is `training.precision`.

#include <iostream>
#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"

namespace ms = matchstick;

int main(int count, char** words) try {
  if (count != 2) throw ms::InputError("usage: bench_inference PRECISION");
  constexpr ms::Index rows = 1 << 20;
  constexpr int repeats = 20;
  ms::Config config = ms::Config::parse(R"({"loss": "mse", "model": {"layers": [
      {"type": "dense", "units": 64}, "relu", {"type": "dense", "units": 64}, "relu",
      {"type": "dense", "units": 64}, "relu", {"type": "dense", "units": 64}, "relu", "dense"]}})");
  ms::Stream stream(ms::Device::cuda());
  ms::Trainer trainer(config.set("training.precision", words[1]), ms::StepPlan{32, 3, 1});
  ms::Buffer inputs(stream.device(), ms::Scalar::float32, rows, 32);
  ms::Buffer outputs(stream.device(), ms::Scalar::float32, rows, 3);
  ms::ops::random_uniform(stream, inputs.view(), {1}, -2, 2);
  const double seconds = bench::median_seconds([&] {
    for (int i = 0; i < repeats; ++i)
      trainer.predict(inputs.view(), outputs.view(), stream.cuda_handle());
    stream.synchronize();
  });
  std::cout << 1e6 * seconds / repeats << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
