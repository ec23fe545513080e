#pragma once

// Seeded networks for the fused engine's tests.

#include "core/src/config/settings.hpp"
#include "core/src/engine/fused_engine.hpp"
#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::test {

inline constexpr detail::fused::GpuLimits hopper{
    132, 222 << 10, true, {0, 132, 66, 39, 32, 22, 17, 15, 15}};
/// sm_86, which has the least shared memory.
inline constexpr detail::fused::GpuLimits ampere{82, 94 << 10};

struct RandomNetwork {
  /// Draws the activations, dropouts, loss and optimizer.
  RandomNetwork(unsigned seed, const std::vector<Index>& widths, Index batch_size);
  /// Draws the widths and the batch too. Every third is narrow enough for the resident form.
  explicit RandomNetwork(unsigned seed);

  /// Every form and cluster that fits the card, with various numbers of warps.
  std::vector<detail::fused::Layout> layouts(const detail::fused::GpuLimits& gpu) const;

  std::string description;
  detail::Settings settings;
  detail::Architecture architecture;
  detail::fused::Network shape;  ///< The architecture as the fused engine sees it.
  bool classes = false;
  bool weighted = false;
};

}  // namespace matchstick::test
