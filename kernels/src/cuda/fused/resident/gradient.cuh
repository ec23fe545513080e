#pragma once

// The warpgroup of a resident block that sums the weights' gradient. It only starts products whose
// operands are in shared memory, so nearly all of its registers are free to hold the sums.

#include "kernels/src/cuda/fused/resident/rows.cuh"

namespace matchstick::detail::fused {

template <bool Fp16>
class GradientWarpgroup {
 public:
  static constexpr bool takes_rows = false;

  MATCHSTICK_DEVICE explicit GradientWarpgroup(const ResidentBlock& block) : block_(block) {}

  /// Sums the gradient of the block's share of a batch. A persistent block keeps it in shared
  /// memory, and any other at the same offsets in its part of the workspace.
  MATCHSTICK_DEVICE StepTotals train(int left, std::uint32_t /*step_number*/,
                                     const StepScale& /*scale*/) {
    Sums sums{};
    // The ones are loaded, since constants would take new registers for each product.
    sums.ones = SharedTile{block_.inputs(0, 0).address - band_bytes}.load();
    const int rows = min(block_.step.rows, left);
    const int stride = block_.turn_stride();
#pragma unroll 1
    for (int first = block_.first_row(0); first < rows; first += row_warpgroups * stride) {
      add_turns({Fp16}, sums, /*warpgroups=*/first + stride < rows ? 2 : 1);
      repeat<row_warpgroups>([&](int i) {
        if (first + (row_warpgroups + i) * stride < rows) block_.summed(i).arrive();
      });
    }
    // In shared memory, the sums overwrite operands that another warp's products may still read.
    block_.all_summed().arrive();
    block_.all_summed().wait(steps_++);
    const StepArguments& step = block_.step;
    if (step.resident.persistent) {
      store(sums, [&](int offset) { return shared_pointer<float>(block_.base + offset); });
    } else {
      auto* first = reinterpret_cast<float*>(shared_member().workspace) +
                    blockIdx.x * (block_.memory().end() / sizeof(float));
      store(sums, [&](int offset) { return first + offset / int{sizeof(float)}; });
    }
    return {};
  }

 private:
  static_assert(row_warpgroups == 2);

  /// The output layer has too few rows for wgmma, so its weights' gradient is computed transposed.
  struct Sums {
    LayerGradient hidden[resident_hidden_layers];
    FloatTile last_weights;
    FloatTile last_biases;  ///< All of its rows are the same.
    Tile ones;              ///< The last biases' gradient is a product with these.
  };

  template <class Start, class... Some>
  MATCHSTICK_DEVICE void add_layer(int layer, int warpgroups, const Start& start, Some&... sums) {
    if (warpgroups < row_warpgroups) block_.stored(layer).arrive();
    block_.stored(layer).wait(turns_);
    fence_async_proxy();
#pragma unroll 1
    for (int i = 0; i < warpgroups; ++i) start_wgmma_group<4>([&](int k) { start(i, k); }, sums...);
  }

  /// Adds the next turn of each of the first warpgroups, layer by layer.
  MATCHSTICK_DEVICE void add_turns(Operands type, Sums& sums, int warpgroups) {
    const ResidentMemory memory = block_.memory();
    const auto last = [&](int warpgroup, int k) {
      const SharedMatrix inputs = block_.inputs(block_.last(), warpgroup);
      const SharedMatrix gradients{block_.base + memory.loss_gradients(warpgroup)};
      start_gradient(type, sums.last_weights, inputs, gradients, k);
      start_product<true>(type, sums.last_biases, sums.ones, gradients, k);
    };
    add_layer(block_.last(), warpgroups, last, sums.last_weights, sums.last_biases);
    const auto add_hidden = [&]<int Width>(int layer) {
      const auto start = [&](int warpgroup, int k) {
        start_gradient<Width>(type, sums.hidden[layer],
                              {block_.base + memory.hidden_gradients(layer, warpgroup)},
                              block_.inputs(layer, warpgroup), k);
      };
      add_layer(layer, warpgroups, start, sums.hidden[layer]);
    };
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer > 0; --layer) {
      if (layer < block_.last()) add_hidden.template operator()<resident_width>(layer);
    }
    block_.has_many_inputs() ? add_hidden.template operator()<resident_width>(0)
                             : add_hidden.template operator()<2>(0);
    wait_wgmma_groups<0>(sums.hidden[0], sums.hidden[1], sums.hidden[2], sums.hidden[3],
                         sums.last_weights, sums.last_biases);
    ++turns_;
  }

  /// `floats_at` turns an offset in `ResidentMemory` into a pointer.
  template <class FloatsAt>
  MATCHSTICK_DEVICE void store(const Sums& sums, const FloatsAt& floats_at) const {
    constexpr int gap = gradient_gap / sizeof(float);
    const auto put_vector = [](float* to, const float(&values)[4]) {
      *reinterpret_cast<float2*>(to) = {values[0], values[1]};
      *reinterpret_cast<float2*>(to + gap) = {values[2], values[3]};
    };
    const ResidentMemory memory = block_.memory();
    // Otherwise the addresses would take up registers from step to step.
    unsigned thread = thread_;
    materialize(thread);
    const unsigned lane = thread % lanes;
    const int warp = thread / lanes;
    // The lane has the outputs 4 t + i, and the inputs at the positions g + 8 h.
    float* last = floats_at(memory.weight_gradients(true, block_.last(), 0, warp) +
                            gradient_offset(2 * (lane % 4), lane / 8)) +
                  lane / 4 % 2;
    each_value([&](int h, int i) {
      last[gradient_offset(position_of(i), 0) / sizeof(float) + h * gap] =
          sums.last_weights.at[h][i];
    });
    if (thread < 4)
      put_vector(floats_at(memory.bias_gradients(block_.last())) + 2 * lane,
                 sums.last_biases.at[0]);

    float* weights = floats_at(memory.weight_gradients(false, 0, warp, 0)) + 2 * lane;
    // All four lanes of a row have its sum, and two of them store one each.
    float* biases = floats_at(memory.bias_gradients(0)) + (thread / 4 + lane % 2 * gap);
#pragma unroll
    for (int layer = 0; layer < resident_hidden_layers; ++layer) {
      if (layer > 0 && layer >= block_.last()) break;
      const LayerGradient& gradient = sums.hidden[layer];
      repeat<2 * resident_width>([&](int half) {
        const int offset = layer * ResidentMemory::layer_bytes + half * tile_bytes;
        if (layer > 0 || half / 2 * tile_side < block_.step.resident.boundaries[0].width)
          put_vector(weights + offset / sizeof(float), gradient.tiles[half / 2].at[half % 2]);
      });
      const int offset = ResidentMemory::bias_offset(layer);
      if (lane % 4 < 2)
        biases[offset / sizeof(float)] =
            lane % 2 == 0 ? gradient.biases.at[0][0] : gradient.biases.at[1][0];
    }
  }

  ResidentBlock block_;
  unsigned thread_ = pinned_in_register(threadIdx.x % warpgroup_threads);
  int steps_ = 0;
  int turns_ = 0;  ///< The number of turns that the first warpgroup has had.
};

}  // namespace matchstick::detail::fused
