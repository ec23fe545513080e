#pragma once

// How a warp of the sliced form keeps and updates its tiles of parameters, and where it puts their
// new values for the next step's products.

#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/sliced/block.cuh"

namespace matchstick::detail::fused {

/// A lane's share of the optimizer's state for one tile.
struct TileState {
  ParameterState halves[2];

  MATCHSTICK_DEVICE FloatTile values() const {
    FloatTile v;
    each_value([&](int h, int i) { v.at[h][i] = halves[h].values[i]; });
    return v;
  }
};

/// While the kernel runs, the state is in the member's workspace, in the order of the threads.
template <class Block>
class OwnedTiles {
 public:
  MATCHSTICK_DEVICE explicit OwnedTiles(const Block& block) : block_(block) {}

  /// Moves the state from the member's flat buffers to the workspace, and publishes the values.
  MATCHSTICK_DEVICE void import_state() const {
    each_below(owned_tiles, [&](int tile) {
      if (tile < first_layer_tile && block_.group >= block_.slices()) return;
      TileState state;
      repeat<2>([&](int h) { state.halves[h] = parameters(tile, h).load(shared_member()); });
      store(tile, state);
      publish(tile, state.values());
    });
  }

  MATCHSTICK_DEVICE void export_state() const {
    each_below(owned_tiles, [&](int tile) {
      if (tile == extra_tile && block_.extra() == Extra::last_biases && block_.slice > 0) return;
      const TileState state = load(tile);
      repeat<2>([&](int h) { parameters(tile, h).store(shared_member(), state.halves[h]); });
    });
  }

  MATCHSTICK_DEVICE TileState load(int tile) const {
    TileState state{};
    each_vector(tile, state, [](float4* kept, float4& held) { held = __ldcg(kept); });
    return state;
  }

  /// Applies the optimizer and stores the state. Returns the least that the next peak must be.
  MATCHSTICK_DEVICE float update(int tile, TileState& state, FloatTile gradient,
                                 const StepState& now, const StepScale& scale) const {
    float peak = 0;
    repeat<2>([&](int h) {
      peak = fmaxf(peak, parameters(tile, h).update(state.halves[h], as_float4(gradient.at[h]),
                                                    shared_member(), now, scale));
    });
    store(tile, state);
    return peak;
  }

  /// Gives a tile's values to the blocks that multiply by them. The first layer's weights only go
  /// to this block's shared memory, from where `send_first_layer` copies them.
  MATCHSTICK_DEVICE void publish(int tile, const FloatTile& values) const {
    __syncwarp();
    const Tile rounded = block_.operands().round(values);
    if (tile < first_layer_tile) {
      block_.backward_weights(block_.group).store(block_.warp, tile, rounded);
      block_.forward_inbox().send_tile(block_.group, block_.forward_weights(block_.slice),
                                       block_.warp, tile, rounded);
    } else if (tile == first_layer_tile) {
      block_.first_weights(block_.slice).store(block_.warp, block_.group, rounded);
    } else if (block_.extra() == Extra::last_weights) {
      const Tile by_unit = transposed(rounded);
      each_below(block_.slices(), [&](int rank) {
        block_.forward_inbox().send_tile(rank, block_.last_weights(block_.slice), block_.warp, 0,
                                         by_unit);
      });
    } else {
      if (lane_index() < 4) publish_biases(bit_cast<Tile>(values.at[0]));
      __syncwarp();
    }
  }

 private:
  MATCHSTICK_DEVICE FourParameters parameters(int tile, int half) const {
    const OwnedVector vector = block_.step.sliced.owned(block_, tile, lane_index(), half);
    return {vector.offset, vector.filled, vector.biases};
  }

  MATCHSTICK_DEVICE void store(int tile, TileState state) const {
    each_vector(tile, state, [](float4* kept, float4& held) { __stcg(kept, held); });
  }

  /// Skips padding, except in the middle layer, where testing for it would cost more than it saves.
  template <class Move>
  MATCHSTICK_DEVICE void each_vector(int tile, TileState& state, const Move& move) const {
    float4* first = reinterpret_cast<float4*>(shared_member().workspace) +
                    block_.slice * sliced_state_tiles * lanes + threadIdx.x;
    repeat<2>([&](int h) {
      if (tile >= first_layer_tile && parameters(tile, h).filled <= 0) return;
      float4* half = first + (2 * tile + h) * 3 * sliced_threads;
      move(half, as_float4(state.halves[h].values));
      move(half + sliced_threads, as_float4(state.halves[h].first_moments));
      move(half + 2 * sliced_threads, as_float4(state.halves[h].second_moments));
    });
  }

  MATCHSTICK_DEVICE void publish_biases(const Tile& biases) const {
    if (block_.extra() == Extra::first_biases) {
      const std::uint32_t to =
          block_.biases(SlicedMemory::first_biases, block_.slice * slice_tiles + block_.warp);
      each_below(block_.slices(),
                 [&](int rank) { block_.forward_inbox().send(rank, to, biases.words); });
    } else {
      const int offset = block_.extra() == Extra::middle_biases ? SlicedMemory::middle_biases
                                                                : SlicedMemory::last_biases;
      SharedTile{block_.biases(offset, block_.warp)}.store(biases);
    }
  }

  const Block& block_;
};

}  // namespace matchstick::detail::fused
