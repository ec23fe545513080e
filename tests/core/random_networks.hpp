#pragma once

// Seeded networks for the fused engine's tests.

#include "core/src/config/settings.hpp"
#include "core/src/engine/fused_engine.hpp"

namespace matchstick::test {

inline constexpr detail::fused::Card hopper{
    132, 222 << 10, true, {0, 132, 66, 39, 32, 22, 17, 15, 15}};
/// sm_86, which has the least shared memory.
inline constexpr detail::fused::Card ampere{82, 94 << 10};

struct RandomNetwork {
  /// Draws the activations, dropouts, loss and optimizer.
  RandomNetwork(unsigned seed, const std::vector<Index>& widths, Index batch_size);
  /// Draws the widths and the batch too. Every third is narrow enough for the resident form.
  explicit RandomNetwork(unsigned seed);

  /// Every form and cluster that fits the card, with various numbers of warps.
  std::vector<detail::fused::Plan> plans(const detail::fused::Card& card) const;

  std::string description;
  detail::Settings settings;
  detail::Architecture architecture;
  detail::fused::Shape shape;
  bool classes = false;
  bool weighted = false;
};

}  // namespace matchstick::test
