#pragma once

// The activations and dropouts between two dense layers. The forward pass keeps the product of
// their derivatives, so the backward pass is one multiplication, whatever the operations were.

#include "kernels/internal/activation.hpp"
#include "kernels/internal/philox.hpp"
#include "kernels/src/cuda/fused/batch.cuh"

namespace matchstick::detail::fused {

struct TilePosition {
  int row_tile;
  int tile;
};

/// Applies the operation's activation. The search for it starts at index `Kind` of the registry.
template <int Kind = 0>
MATCHSTICK_DEVICE void activate(FloatTile& values, FloatTile& derivatives,
                                const ElementwiseOp& op) {
  if constexpr (Kind < std::tuple_size_v<activation::All>) {
    if (op.kind != Kind) return activate<Kind + 1>(values, derivatives, op);
    using Activation = std::tuple_element_t<Kind, activation::All>;
    each_value([&](int h, int i) {
      derivatives.at[h][i] *= activation_derivative<Activation>(values.at[h][i], op.setting);
      values.at[h][i] = activation_value<Activation>(values.at[h][i], op.setting);
    });
  }
}

/// Applies dropout. A row segment is one Philox block, so the mask is the one that the layered
/// engine draws.
MATCHSTICK_DEVICE void drop(FloatTile& values, FloatTile& derivatives,
                            const DropoutMask<float>& mask, const RandomKey& key, int width,
                            TilePosition position) {
  constexpr int block = DropoutMask<float>::columns_per_block;
  const Index row = position.row_tile * tile_side + segment_row();
  const int column = position.tile * tile_side + segment_feature();
  const RandomWords random = philox(key, row * divide_up(width, block) + column / block);
  std::uint32_t words[2][2] = {{random.words[0], random.words[1]},
                               {random.words[2], random.words[3]}};
  exchange_halves(words);
  each_value([&](int h, int i) {
    values.at[h][i] *= mask(words[h], i);
    derivatives.at[h][i] *= mask(words[h], i);
  });
}

/// Applies a stage's element-wise operations to the values, and returns the derivatives.
MATCHSTICK_DEVICE FloatTile apply_elementwise(FloatTile& values, const SharedTables& tables,
                                              const Stage& stage, TilePosition position) {
  FloatTile derivatives;
  each_value([&](int h, int i) { derivatives.at[h][i] = 1; });
#pragma unroll 1
  for (int i = 0; i < stage.elementwise.count; ++i) {
    const ElementwiseOp op = tables.member().elementwise[stage.elementwise.first + i];
    if (op.kind == ElementwiseOp::dropout) {
      const RandomKey key{tables.member().seed, op.sequence, &tables.state().step};
      drop(values, derivatives, op.mask, key, stage.width, position);
    } else {
      activate(values, derivatives, op);
    }
  }
  return derivatives;
}

/// A tile of a hidden layer's output, and the derivatives of its element-wise operations, in bf16.
struct HiddenOutput {
  Tile values;
  Tile derivatives;
};

MATCHSTICK_DEVICE HiddenOutput finish_any(FloatTile sums, const SharedTables& tables,
                                          const Stage& stage, TilePosition position) {
  const FloatTile derivatives = apply_elementwise(sums, tables, stage, position);
  return {rounded(sums), rounded(derivatives)};
}

/// Computes ReLU's derivatives from its output.
MATCHSTICK_DEVICE Tile relu_derivatives(const Tile& values) {
  return pairwise(values, {}, [](auto x, auto zero) { return __hgt2(x, zero); });
}

/// Does what `finish_any` does, for a single ReLU. The hardware applies that as it rounds, which
/// takes 8 instructions in place of 60.
MATCHSTICK_DEVICE HiddenOutput finish_relu(const FloatTile& sums) {
  const Tile values = rounded</*Relu=*/true>(sums);
  return {values, relu_derivatives(values)};
}

}  // namespace matchstick::detail::fused
