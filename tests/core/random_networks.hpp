#pragma once

// Seeded networks for the fused engine's tests.

#include "core/src/config/settings.hpp"
#include "core/src/engine/fused_engine.hpp"
#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::test {

inline constexpr detail::fused::GpuLimits hopper{
    132, 225 << 10, true, {0, 132, 66, 39, 32, 22, 17, 15, 15}};
/// sm_86, which has the least shared memory.
inline constexpr detail::fused::GpuLimits ampere{82, 97 << 10};

struct RandomNetwork {
  /// Draws the other layers, the loss, the optimizer and the precision. A seed that is 3 more than
  /// a multiple of 4 gives only ReLUs, and one that is 2 more than a multiple of 6 gives layer
  /// norms and residual blocks. With `sliceable`, the hidden layers have a ReLU and perhaps a
  /// dropout, and nothing comes before the first.
  RandomNetwork(unsigned seed, const std::vector<Index>& widths, Index batch_size,
                bool sliceable = false);
  /// Draws the widths and the batch too. Every third is narrow enough for the resident form.
  explicit RandomNetwork(unsigned seed);

  /// Every form that fits the card, in various tilings.
  std::vector<detail::fused::Layout> layouts(const detail::fused::GpuLimits& gpu) const;

  std::string description;
  detail::Settings settings;
  detail::Architecture architecture;
  detail::fused::Network shape;  ///< The architecture as the fused engine sees it.
  detail::Precision precision = detail::Precision::bf16;
  bool classes = false;
  bool weighted = false;
};

}  // namespace matchstick::test
