#pragma once

// The activations and dropouts between two dense layers. The forward pass keeps the product of
// their derivatives, so the backward pass is one multiplication, whatever the operations were.

#include "kernels/internal/activation.hpp"
#include "kernels/internal/philox.hpp"
#include "kernels/src/cuda/fused/planning/tables.hpp"
#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

struct TilePosition {
  int row_tile;
  int tile;
};

/// Applies the operation's activation, which it finds by bisecting the registry.
template <int First = 0, int End = std::tuple_size_v<activation::All>>
MATCHSTICK_DEVICE void activate(FloatTile& values, FloatTile& derivatives,
                                const ElementwiseOp& op) {
  if constexpr (constexpr int middle = (First + End) / 2; middle > First) {
    op.kind < middle ? activate<First, middle>(values, derivatives, op)
                     : activate<middle, End>(values, derivatives, op);
  } else {
    using Formula = std::tuple_element_t<First, activation::All>;
    each_value([&](int h, int i) {
      derivatives.at[h][i] *= activation_derivative<Formula>(values.at[h][i], op.setting);
      values.at[h][i] = activation_value<Formula>(values.at[h][i], op.setting);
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

/// Applies some of a member's element-wise operations to the values, and returns the derivatives.
/// The step's number selects the dropout masks.
MATCHSTICK_DEVICE FloatTile apply_elementwise(FloatTile& values, const DeviceMember& member,
                                              Span ops, std::uint32_t step, int width,
                                              TilePosition position) {
  FloatTile derivatives = filled_with(1);
#pragma unroll 1
  for (int i = 0; i < ops.count; ++i) {
    const ElementwiseOp op = member.elementwise[ops.first + i];
    if (op.kind == ElementwiseOp::dropout) {
      drop(values, derivatives, op.mask, {member.seed, op.sequence, &step}, width, position);
    } else {
      activate(values, derivatives, op);
    }
  }
  return derivatives;
}

}  // namespace matchstick::detail::fused
