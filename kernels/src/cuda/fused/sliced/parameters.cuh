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

/// What an update needs to know of its step.
struct UpdateStep {
  StepState state;
  StepScale scale;
};

/// While the kernel runs, the state is in the member's workspace, in the order of the threads.
template <class Block>
class OwnedTiles {
 public:
  MATCHSTICK_DEVICE explicit OwnedTiles(const Block& block) : block_(block) {}

  /// Moves the state from the member's flat buffers to the workspace, and publishes the values.
  MATCHSTICK_DEVICE void import_state() const {
    each_below(owned_tiles, [&](int tile) {
      if (tile < first_layer_tile && !block_.has_middle_weights()) return;
      TileState state;
      repeat<2>([&](int h) { state.halves[h] = load_state(parameters(tile, h), shared_member()); });
      store(tile, state);
      __syncwarp();
      publish(tile, state.values());
    });
  }

  MATCHSTICK_DEVICE void export_state() const {
    each_below(owned_tiles, [&](int tile) {
      if (tile == extra_tile && block_.extra() == Extra::last_biases && block_.slice > 0) return;
      TileState state = load(tile);
      each_value([&](int h, int i) {
        // The padding must stay zero even if the member has diverged.
        ParameterState& half = state.halves[h];
        if (i >= parameters(tile, h).filled)
          half.values[i] = half.first_moments[i] = half.second_moments[i] = 0;
      });
      repeat<2>([&](int h) { store_state(parameters(tile, h), shared_member(), state.halves[h]); });
    });
  }

  MATCHSTICK_DEVICE TileState load(int tile) const {
    TileState state{};
    each_vector(tile, state, [](float4* kept, float4& held) { held = __ldcg(kept); });
    return state;
  }

  MATCHSTICK_DEVICE void update_first_layer(TileState& state, const FloatTile& gradient,
                                            const UpdateStep& now) {
    with_optimizer(shared_member().optimizer, [&](const MemberOptimizer& optimizer) {
      update(first_layer_tile, state, gradient, optimizer, now);
    });
  }

  /// Each tile's state is loaded while the tile before it is updated.
  MATCHSTICK_DEVICE void update_and_publish_rest(const FloatStrip& middle, const FloatTile& extra,
                                                 const UpdateStep& now) {
    with_optimizer(shared_member().optimizer, [&](const MemberOptimizer& optimizer) {
      TileState state = load(block_.has_middle_weights() ? 0 : extra_tile);
      if (block_.has_middle_weights()) {
        repeat<slice_tiles>([&](int tile) {
          const TileState next = load(tile + 1 < slice_tiles ? tile + 1 : extra_tile);
          update(tile, state, middle[tile], optimizer, now);
          publish(tile, state.values());
          state = next;
        });
      }
      update(extra_tile, state, extra, optimizer, now);
      publish(extra_tile, state.values());
    });
  }

  /// Returns the least that the loss scale's next peak must be, after the updates so far.
  MATCHSTICK_DEVICE float peak() const { return peak_; }

  /// Gives a tile's values to the blocks that multiply by them. The first layer's weights only go
  /// to this block's shared memory, from where `send_first_layer` copies them.
  MATCHSTICK_DEVICE void publish(int tile, const FloatTile& values) const {
    const Tile rounded = block_.operands().round(values);
    if (tile < first_layer_tile) {
      block_.rows_of(block_.backward_weights(block_.group)).store(tile, rounded);
      block_.forward_inbox().send_tile(block_.group, block_.forward_weights(block_.slice),
                                       block_.warp, tile, rounded);
    } else if (tile == first_layer_tile) {
      block_.rows_of(block_.first_weights(block_.slice)).store(block_.group, rounded);
    } else if (block_.extra() == Extra::last_weights) {
      const Tile by_unit = transposed(rounded);
      block_.each_slice([&](int rank) {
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
    return block_.step.sliced.owned(block_, tile, lane_index(), half);
  }

  MATCHSTICK_DEVICE void store(int tile, TileState state) const {
    each_vector(tile, state, [](float4* kept, float4& held) { __stcg(kept, held); });
  }

  MATCHSTICK_DEVICE void update(int tile, TileState& state, FloatTile gradient,
                                const MemberOptimizer& optimizer, const UpdateStep& now) {
    // Padding has no gradient, so it needs no special treatment.
    const FourParameters four{.filled = 4, .is_vector = has_biases(tile)};
    repeat<2>([&](int h) {
      if (h == 1 && has_biases(tile)) return;
      peak_ = fmaxf(peak_, update_state(four, state.halves[h], as_float4(gradient.at[h]), optimizer,
                                        now.state, now.scale));
    });
    store(tile, state);
    if (Block::fp16 || tile == extra_tile) __syncwarp();
  }

  /// A tile of biases has them in the first half of its first four lanes.
  MATCHSTICK_DEVICE bool has_biases(int tile) const {
    return tile == extra_tile && block_.extra() != Extra::last_weights;
  }

  template <class Move>
  MATCHSTICK_DEVICE void each_vector(int tile, TileState& state, const Move& move) const {
    repeat<2>([&](int h) {
      if (has_biases(tile) && (h == 1 || lane_index() >= 4)) return;
      float4* half = state_ + (2 * tile + h) * 3 * sliced_threads;
      move(half, as_float4(state.halves[h].values));
      move(half + sliced_threads, as_float4(state.halves[h].first_moments));
      move(half + 2 * sliced_threads, as_float4(state.halves[h].second_moments));
    });
  }

  MATCHSTICK_DEVICE void publish_biases(const Tile& biases) const {
    if (block_.extra() == Extra::first_biases) {
      const std::uint32_t to =
          block_.biases(SlicedMemory::first_biases, block_.slice * slice_tiles + block_.warp);
      block_.each_slice([&](int rank) { block_.forward_inbox().send(rank, to, biases.words); });
    } else {
      const int offset = block_.extra() == Extra::middle_biases ? SlicedMemory::middle_biases
                                                                : SlicedMemory::last_biases;
      SharedTile{block_.biases(offset, block_.warp)}.store(biases);
    }
  }

  const Block& block_;
  float4* state_ = reinterpret_cast<float4*>(shared_member().workspace) +
                   block_.slice * sliced_state_tiles * lanes + threadIdx.x;
  float peak_ = 0;
};

}  // namespace matchstick::detail::fused
