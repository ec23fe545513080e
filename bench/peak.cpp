// Prints the GFLOP/s of one core on multiply-adds that never leave its registers, with the vectors
// that the fused engine uses. cpu.py runs it.

#include <iostream>

#include "bench/timing.hpp"
#include "kernels/internal/vector_kernels.hpp"

namespace {

constexpr int rounds = 1'000'000;
constexpr int sums = 12;  // This many independent sums keep two pipelines full.

template <int Lanes>
[[gnu::always_inline]] inline void multiply_and_add() {
  typedef float Vector __attribute__((vector_size(4 * Lanes)));
  static volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  Vector totals[sums];
  for (Vector& total : totals) total = Vector{} + unknown;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& total : totals) total = total * factor + factor;
  }
  for (int i = 1; i < sums; ++i) totals[0] += totals[i];
  for (int lane = 0; lane < Lanes; ++lane) unknown = totals[0][lane] / (2 * sums);
}

#ifdef __x86_64__
[[gnu::target("avx512f,fma")]] void with_16_lanes() { multiply_and_add<16>(); }
[[gnu::target("avx2,fma")]] void with_8_lanes() { multiply_and_add<8>(); }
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
  print_rate(4, [] { multiply_and_add<4>(); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
