// Compares element-wise operations on one CPU thread with a scalar loop over the same formula.

#include <fmt/format.h>

#include <cmath>
#include <matchstick/kernels.hpp>

#include "bench/timing.hpp"

int main() try {
  using namespace matchstick;
  constexpr Index size = 1 << 20;
  constexpr int repeats = 20;
  Stream stream(Device::cpu(), Threads{1});
  std::vector<float> in(size);
  std::vector<float> out(size);
  ops::random_uniform(stream, {in.data(), 1, size}, {}, -4, 4);

  const auto nanoseconds = [](const auto& pass) {
    const double seconds = bench::median_seconds([&] {
      for (int i = 0; i < repeats; ++i) {
        pass();
        asm volatile("" ::: "memory");  // This keeps the compiler from merging the passes.
      }
    });
    return 1e9 * seconds / repeats / size;
  };
  const auto compare = [&](std::string_view name, const auto& operation, const auto& formula) {
    const double scalar = nanoseconds([&] { std::ranges::transform(in, out.begin(), formula); });
    const std::vector<float> expected = out;
    const double ours =
        nanoseconds([&] { operation(stream, {out.data(), 1, size}, View(in.data(), 1, size)); });
    const auto close = [](float a, float b) { return std::abs(a - b) <= 2e-6F * std::abs(b); };
    if (!std::ranges::equal(out, expected, close)) throw Error("the two loops disagree");
    fmt::print("| {} | {:.2f} | {:.2f} | {:.1f}× |\n", name, scalar, ours, scalar / ours);
  };
  fmt::print("| Operation | Scalar loop, ns a value | Matchstick | Speed-up |\n");
  fmt::print("| --- | --- | --- | --- |\n");
  compare("exp", ops::exp, [](float x) { return std::exp(x); });
  compare("tanh", ops::tanh, [](float x) { return std::tanh(x); });
  compare("sigmoid", ops::sigmoid, [](float x) { return activation::Sigmoid::value(x); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
