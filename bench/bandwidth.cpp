// Prints the seconds that operations take on square float32 matrices on the GPU. kernels.py runs
// it.

#include <fmt/format.h>

#include <matchstick/kernels.hpp>

#include "bench/timing.hpp"

int main(int count, char** words) try {
  using namespace matchstick;
  if (count != 3) throw InputError("usage: SIDE REPEATS");
  const Index side = std::stoll(words[1]);
  const int repeats = std::stoi(words[2]);
  const Device device = Device::cuda();
  Stream stream(device);
  std::vector<Buffer> buffers;
  const auto random = [&](Index rows) {
    const View view = buffers.emplace_back(device, Scalar::float32, rows, side).view();
    ops::random_uniform(stream, view, {buffers.size()}, -2, 2);
    return view;
  };
  const View a = random(side);
  const View b = random(side);
  const View out = random(side);
  const View v = random(1);
  const View product = random(1);

  const auto time = [&](std::string_view name, const auto& operation) {
    const double seconds = bench::median_seconds([&] {
      for (int i = 0; i < repeats; ++i) operation();
      stream.synchronize();
    });
    fmt::print("{} {:.4e}\n", name, seconds / repeats);
  };
  time("copy", [&] { transfer(stream, out, a); });
  time("add", [&] { ops::add(stream, out, a, b); });
  time("relu", [&] { ops::relu(stream, out, a); });
  time("softsign_sigmoid", [&] { ops::softsign_sigmoid(stream, out, a); });
  time("swish", [&] { ops::swish(stream, out, a); });
  time("custom_error", [&] { ops::custom_error(stream, out, a, b, {0.5, 2, 3}); });
  time("transpose", [&] { ops::copy(stream, out, a.transposed()); });
  time("add_transposed", [&] { ops::add(stream, out, a, b.transposed()); });
  time("softmax", [&] { ops::softmax(stream, out, a); });
  time("matvec", [&] { ops::matvec(stream, product, a, v); });
  time("matvec_transposed", [&] { ops::matvec(stream, product, a.transposed(), v); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
