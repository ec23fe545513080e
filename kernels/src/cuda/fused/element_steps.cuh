#pragma once

// The activations and dropouts between two dense layers. The forward pass keeps the product of
// their derivatives, the *slope*, so the backward pass is one multiplication whatever they were.

#include "kernels/internal/activation.hpp"
#include "kernels/internal/philox.hpp"
#include "kernels/src/cuda/fused/batch.cuh"

namespace matchstick::detail::fused {

/// Where a tile lies in its batch.
struct TilePlace {
  int row_tile;
  int tile;
};

/// Applies the activation that the step names, looking for it from place `Kind` of the registry on.
template <int Kind = 0>
MATCHSTICK_DEVICE void activate(Values& values, Values& slopes, const ElementStep& step) {
  if constexpr (Kind < std::tuple_size_v<activation::All>) {
    if (step.kind != Kind) return activate<Kind + 1>(values, slopes, step);
    using Activation = std::tuple_element_t<Kind, activation::All>;
    each_value([&](int h, int i) {
      slopes.at[h][i] *= activation_derivative<Activation>(values.at[h][i], step.setting);
      values.at[h][i] = activation_value<Activation>(values.at[h][i], step.setting);
    });
  }
}

/// A strip is one Philox block, so this draws the mask that the layered engine draws.
MATCHSTICK_DEVICE void drop(Values& values, Values& slopes, const DropoutMask<float>& mask,
                            const RandomKey& key, int width, TilePlace place) {
  constexpr int block = DropoutMask<float>::columns_per_block;
  const Index row = place.row_tile * tile_side + strip_row();
  const int column = place.tile * tile_side + strip_feature();
  const RandomWords random = philox(key, row * ((width + block - 1) / block) + column / block);
  std::uint32_t words[2][2] = {{random.words[0], random.words[1]},
                               {random.words[2], random.words[3]}};
  trade_halves(words);
  each_value([&](int h, int i) {
    values.at[h][i] *= mask(words[h], i);
    slopes.at[h][i] *= mask(words[h], i);
  });
}

/// Applies a stage's steps to the values, and gives the slopes.
MATCHSTICK_DEVICE Values apply_steps(Values& values, const Tables& tables, const Stage& stage,
                                     TilePlace place) {
  Values slopes;
  each_value([&](int h, int i) { slopes.at[h][i] = 1; });
#pragma unroll 1
  for (int i = 0; i < stage.steps.count; ++i) {
    const ElementStep step = tables.member().steps[stage.steps.first + i];
    if (step.kind == ElementStep::dropout) {
      const RandomKey key{tables.member().seed, step.sequence, &tables.state().step};
      drop(values, slopes, step.mask, key, stage.width, place);
      continue;
    }
    activate(values, slopes, step);
  }
  return slopes;
}

/// A hidden layer's output, and its slopes, in bf16.
struct Hidden {
  Tile values;
  Tile slopes;
};

MATCHSTICK_DEVICE Hidden finish_any(Values sums, const Tables& tables, const Stage& stage,
                                    TilePlace place) {
  const Values slopes = apply_steps(sums, tables, stage, place);
  return {rounded(sums), rounded(slopes)};
}

/// ReLU's slopes, from its output.
MATCHSTICK_DEVICE Tile relu_slopes(const Tile& values) {
  return pairwise(values, {}, [](auto x, auto zero) { return __hgt2(x, zero); });
}

/// As `finish_any` for a lone ReLU, which the hardware applies as it rounds: 8 instructions in
/// place of 60.
MATCHSTICK_DEVICE Hidden finish_relu(const Values& sums) {
  const Tile values = rounded</*Relu=*/true>(sums);
  return {values, relu_slopes(values)};
}

}  // namespace matchstick::detail::fused
