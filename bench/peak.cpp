// Prints the GFLOP/s of one core on multiply-adds that never leave its registers, with the vectors
// that the fused engine uses. cpu.py runs it.

#include <iostream>

#include "bench/timing.hpp"
#include "kernels/internal/vector_kernels.hpp"

namespace {

constexpr int rounds = 1'000'000;
constexpr int sums = 12;  // This many independent sums keep two pipelines full.

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <class Vector>
[[gnu::always_inline]] inline void multiply_and_add() {
  static volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  Vector totals[sums];
  for (Vector& total : totals) total = Vector{} + unknown;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& total : totals) total = total * factor + factor;
  }
  for (int i = 1; i < sums; ++i) totals[0] += totals[i];
  for (unsigned lane = 0; lane < sizeof(Vector) / 4; ++lane) unknown = totals[0][lane] / (2 * sums);
}

#ifdef __x86_64__
[[gnu::target("avx512f,fma")]] void with_16_lanes() { multiply_and_add<Floats16>(); }
[[gnu::target("avx2,fma")]] void with_8_lanes() { multiply_and_add<Floats8>(); }
#endif

void print_rate(int lanes, void (*work)()) {
  std::cout << 2e-9 * lanes * sums * rounds / bench::median_seconds(work, 101) << '\n';
}

}  // namespace

int main() try {
#ifdef __x86_64__
  const std::string_view name = matchstick::detail::vector_kernels().name;
  if (name != "scalar") {
    name == "avx512" ? print_rate(16, with_16_lanes) : print_rate(8, with_8_lanes);
    return 0;
  }
#endif
  print_rate(4, [] { multiply_and_add<Floats4>(); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
