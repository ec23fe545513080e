#pragma once

#include <matchstick/kernels/random.hpp>

#include "kernels/internal/scalars.hpp"

#ifdef __CUDACC__
#include <curand_kernel.h>
#else
#include <Random123/philox.h>
#endif

namespace matchstick::detail {

struct RandomWords {
  std::uint32_t words[4];
};

/// Returns block `index` of Philox 4x32-10. cuRAND on the GPU and Random123 on the CPU agree on it.
MATCHSTICK_NATIVE RandomWords philox(const RandomKey& key, Index index) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const auto high = [](std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32); };
  const std::uint32_t step = key.step != nullptr ? *key.step : 0;
#ifdef __CUDACC__
  const uint4 block = curand_Philox4x32_10({low(index), high(index), step, key.sequence},
                                           {low(key.seed), high(key.seed)});
  return {{block.x, block.y, block.z, block.w}};
#else
  const philox4x32_ctr_t block = philox4x32_R(10, {{low(index), high(index), step, key.sequence}},
                                              {{low(key.seed), high(key.seed)}});
  return {{block.v[0], block.v[1], block.v[2], block.v[3]}};
#endif
}

}  // namespace matchstick::detail
