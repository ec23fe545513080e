#pragma once

// A warp's product of a row of input tiles and a row of weight tiles, for the row pass.

#include "kernels/src/cuda/fused/tiles/tile.cuh"

namespace matchstick::detail::fused {

/// Computes one tile of a layer's output for each of `Rows` tiles of rows. The weights go straight
/// from the L2 cache to registers, where they wait for the inputs.
template <int Rows>
class Product {
 public:
  /// The biases, if there are any, follow the `depth` tiles of weights. Starts to load both as soon
  /// as the previous kernel has ended.
  MATCHSTICK_DEVICE Product(const Tile* weights, int depth, bool biased)
      : next_weights_(weights), depth_(depth) {
    const Tile* biases = weights + depth * lanes;
    materialize(next_weights_, biases);
    wait_for_previous_kernel();
    load_weights();
    if (biased) biases_ = load_from_l2(biases);
  }

  /// Calls `wait_for_inputs` at least once, before it reads any.
  template <class Wait>
  MATCHSTICK_DEVICE void multiply(FloatTile (&out)[Rows], Operands operands, SharedTile inputs,
                                  const Wait& wait_for_inputs) {
    repeat<Rows>([&](int r) { sums_[r] = from_biases(biases_); });
#pragma unroll 1
    while (depth_ > held) {
      operands.hoist([&](Operands type) { add_tiles<held, held>(type, inputs, wait_for_inputs); });
      depth_ -= held;
      next_weights_ += held * lanes;
      inputs = inputs + held * Rows;
      load_weights();
    }
    operands.hoist([&](Operands type) {
      if constexpr (Rows > 1) {
        add_tiles<0, held>(type, inputs, wait_for_inputs);
      } else if (depth_ == held) {
        add_tiles<held, held>(type, inputs, wait_for_inputs);
      } else if (depth_ > 8) {
        add_tiles<9, held - 1>(type, inputs, wait_for_inputs);
      } else if (depth_ > 4) {
        add_tiles<5, 8>(type, inputs, wait_for_inputs);
      } else if (depth_ == 1) {
        add_tiles<1, 1>(type, inputs, wait_for_inputs);
      } else {
        add_tiles<0, 4>(type, inputs, wait_for_inputs);
      }
    });
    repeat<Rows>([&](int r) { out[r] = sums_[r]; });
  }

 private:
  static constexpr int held = held_weight_tiles(Rows);

  MATCHSTICK_DEVICE void load_weights() {
    repeat<held>([&](int k) {
      weights_[k] = k < depth_ ? load_from_l2(next_weights_ + k * lanes) : Tile{};
    });
  }

  /// Takes from `Least` to `Most` tiles. A single tile of rows multiplies zeros beyond the last,
  /// since branches would take longer. It also alternates between two sums, because each MMA
  /// instruction waits for the previous one on the same sum.
  template <int Least, int Most, class Wait>
  MATCHSTICK_DEVICE void add_tiles(Operands type, SharedTile inputs, const Wait& wait_for_inputs) {
    wait_for_inputs();
    if constexpr (Rows == 1) {
      FloatTile odd{};
      repeat<Most>([&](int k) {
        const Tile input = k < Least ? (inputs + k).load() : (inputs + k).load_if(k < depth_);
        type.multiply(k % 2 == 0 ? sums_[0] : odd, input, weights_[k]);
      });
      sums_[0] += odd;
    } else {
      repeat<Most>([&](int k) {
        if (k >= Least && k >= depth_) return;
        Tile rows[Rows];
        repeat<Rows>([&](int r) { rows[r] = (inputs + (k * Rows + r)).load(); });
        repeat<Rows>([&](int r) { type.multiply(sums_[r], rows[r], weights_[k]); });
      });
    }
  }

  const Tile* next_weights_;
  int depth_;  ///< The number of tiles that are left.
  Tile weights_[held];
  Tile biases_{};
  FloatTile sums_[Rows];
};

}  // namespace matchstick::detail::fused
