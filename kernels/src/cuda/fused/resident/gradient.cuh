#pragma once

// The warpgroup of a resident block that sums the weights' gradient. It only starts products whose
// operands are in shared memory, so nearly all of its registers are free to hold the sums.

#include "kernels/src/cuda/fused/resident/rows.cuh"

namespace matchstick::detail::fused {

template <bool Fp16>
class GradientWarpgroup {
 public:
  MATCHSTICK_DEVICE explicit GradientWarpgroup(const ResidentBlock& block) : block_(block) {}

  /// Sums the gradient of the block's share of a batch, and writes it to shared memory.
  MATCHSTICK_DEVICE StepTotals train(int rows, std::uint32_t /*step_number*/,
                                     const StepScale& /*scale*/) {
    Sums sums{};
    int warpgroup = 0;
#pragma unroll 1
    for (int first = block_.first_row(0); first < rows; first += block_.turn_stride()) {
      add_turn({Fp16}, sums, warpgroup);
      warpgroup ^= 1;
    }
    // The sums overwrite operands that another warp's last products may still be reading.
    repeat<row_warpgroups>([&](int i) { block_.summed(i).wait((phases_ >> i) - 1); });
    store(sums);
    return {};
  }

 private:
  static_assert(row_warpgroups == 2);

  /// The output layer has too few rows for wgmma, so its weights' gradient is computed transposed.
  struct Sums {
    LayerGradient hidden[resident_hidden_layers];
    FloatTile last_weights;
    FloatTile last_biases;  ///< All of its rows are the same.
  };

  template <class Start, class... Some>
  MATCHSTICK_DEVICE void add_layer(int layer, int warpgroup, int gradients_at, const Start& start, Some&... sums) {
    block_.stored(layer, warpgroup).wait(phases_ >> warpgroup);
    fence_async_proxy();
    const SharedMatrix gradients{block_.base + gradients_at};
    const SharedMatrix inputs = block_.inputs(layer, warpgroup);
    start_wgmma_group<4>([&](int k) { start(gradients, inputs, k); }, sums...);
  }

  MATCHSTICK_DEVICE void add_turn(Operands type, Sums& sums, int warpgroup) {
    const ResidentMemory memory = block_.memory();
    const auto last = [&](SharedMatrix gradients, SharedMatrix inputs, int k) {
      start_gradient(type, sums.last_weights, inputs, gradients, k);
      start_gradient(type, sums.last_biases, SharedOnes{inputs.address + ResidentMemory::matrix_bytes}, gradients, k);
    };
    add_layer(block_.last(), warpgroup, memory.loss_gradients(warpgroup), last, sums.last_weights, sums.last_biases);
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer >= 0; --layer) {
      const auto hidden = [&](SharedMatrix gradients, SharedMatrix inputs, int k) {
        start_gradient(type, sums.hidden[layer], gradients, inputs, k);
      };
      if (layer == 0 || layer < block_.last())
        add_layer(layer, warpgroup, memory.hidden_gradients(layer, warpgroup), hidden, sums.hidden[layer]);
    }
    wait_wgmma_groups<0>(sums.hidden[0], sums.hidden[1], sums.hidden[2], sums.hidden[3],
                         sums.last_weights, sums.last_biases);
    block_.summed(warpgroup).arrive();
    phases_ ^= 1 << warpgroup;
  }

  MATCHSTICK_DEVICE void store(Sums& sums) const {
    const ResidentMemory memory = block_.memory();
    const int warp = warp_index() % 4;
    const int lane = lane_index();
    const auto floats_at = [&](int offset) { return shared_pointer<float>(block_.base + offset); };
    repeat<resident_hidden_layers>([&](int layer) {
      if (layer >= block_.last()) return;
      const LayerGradient& gradient = sums.hidden[layer];
      repeat<resident_width>([&](int k) {
        auto* to = reinterpret_cast<Tile*>(floats_at(memory.weight_gradients(false, layer, warp, k)));
        FloatTileAt{to + lane, 1}.store(gradient.tiles[k]);
      });
      float* to = floats_at(memory.bias_gradients(layer)) + warp * tile_side + feature_at(lane / 4);
      if (lane % 4 < 2)
        to[lane % 4 * feature_at(8)] = lane % 4 == 0 ? gradient.biases.at[0][0] : gradient.biases.at[1][0];
    });
    float* last = floats_at(memory.weight_gradients(true, block_.last(), 0, warp));
    each_value([&](int h, int i) {
      last[position_of(lane % 4 * 4 + i) * tile_side + feature_at(lane / 4 + 8 * h)] =
          sums.last_weights.at[h][i];
    });
    if (warp == 0 && lane < 4) {
      shared_pointer<float4>(block_.base + memory.bias_gradients(block_.last()))[lane] =
          as_float4(sums.last_biases.at[0]);
    }
  }

  ResidentBlock block_;
  int phases_ = 0;  ///< Each warpgroup has a bit, which is the parity of its turns so far.
};

}  // namespace matchstick::detail::fused
