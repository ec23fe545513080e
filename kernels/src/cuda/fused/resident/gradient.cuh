#pragma once

// The warpgroup of a resident block that sums the weights' gradient. It only starts products whose
// operands are in shared memory, so nearly all of its registers are free to hold the sums.

#include "kernels/src/cuda/fused/resident/rows.cuh"

namespace matchstick::detail::fused {

template <bool Fp16>
class GradientWarpgroup {
 public:
  MATCHSTICK_DEVICE explicit GradientWarpgroup(const ResidentBlock& block) : block_(block) {}

  /// Sums the gradient of the block's share of a batch. The persistent form keeps it in shared
  /// memory, and the resident form at the same offsets in the block's part of the workspace.
  MATCHSTICK_DEVICE StepTotals train(int left, std::uint32_t /*step_number*/,
                                     const StepScale& /*scale*/) {
    Sums sums{};
    const int rows = min(block_.step.rows, left);
    const int stride = block_.turn_stride();
    int warpgroup = 0;
#pragma unroll 1
    for (int first = block_.first_row(0); first < rows;) {
      // No warpgroup waits to start another turn after the last two, so those go layer by layer.
      const bool both = warpgroup == 0 && first + stride < rows && first + 2 * stride >= rows;
      const int count = both ? 2 : 1;
      add_turns({Fp16}, sums, {warpgroup, count});
      first += count * stride;
      warpgroup = (warpgroup + count) % row_warpgroups;
    }
    const StepArguments& step = block_.step;
    if (step.resident.persistent) {
      // The sums overwrite operands that another warp's last products may still be reading.
      repeat<row_warpgroups>([&](int i) { block_.summed(i).wait((phases_ >> i) - 1); });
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
  };

  template <class Start, class... Some>
  MATCHSTICK_DEVICE void add_layer(int layer, Span warpgroups, const Start& start, Some&... sums) {
    block_.stored(layer, warpgroups.first).wait(phases_ >> warpgroups.first);
    if (warpgroups.count > 1) block_.stored(layer, 1).wait(phases_ >> 1);
    fence_async_proxy();
#pragma unroll 1
    for (int i = 0; i < warpgroups.count; ++i)
      start_wgmma_group<4>([&](int k) { start(warpgroups.first + i, k); }, sums...);
  }

  /// Adds the next turn of each of the warpgroups.
  MATCHSTICK_DEVICE void add_turns(Operands type, Sums& sums, Span warpgroups) {
    const ResidentMemory memory = block_.memory();
    const auto last = [&](int warpgroup, int k) {
      const SharedMatrix inputs = block_.inputs(block_.last(), warpgroup);
      const SharedMatrix gradients{block_.base + memory.loss_gradients(warpgroup)};
      start_gradient(type, sums.last_weights, inputs, gradients, k);
      start_gradient(type, sums.last_biases, SharedOnes{block_.base + memory.last_ones()},
                     gradients, k);
    };
    add_layer(block_.last(), warpgroups, last, sums.last_weights, sums.last_biases);
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer >= 0; --layer) {
      const auto hidden = [&](int warpgroup, int k) {
        start_gradient(type, sums.hidden[layer],
                       {block_.base + memory.hidden_gradients(layer, warpgroup)},
                       block_.inputs(layer, warpgroup), k);
      };
      if (layer == 0 || layer < block_.last())
        add_layer(layer, warpgroups, hidden, sums.hidden[layer]);
    }
    wait_wgmma_groups<0>(sums.hidden[0], sums.hidden[1], sums.hidden[2], sums.hidden[3],
                         sums.last_weights, sums.last_biases);
    block_.summed(warpgroups.first).arrive();
    if (warpgroups.count > 1) block_.summed(1).arrive();
    phases_ ^= ((1 << warpgroups.count) - 1) << warpgroups.first;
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
    const unsigned lane = thread_ % lanes;
    const int warp = thread_ / lanes;
    // The lane has the outputs 4 t + i, and the inputs at the positions g + 8 h.
    float* last = floats_at(memory.weight_gradients(true, block_.last(), 0, warp) +
                            gradient_offset(2 * (lane % 4), lane / 8)) +
                  lane / 4 % 2;
    each_value([&](int h, int i) {
      last[gradient_offset(position_of(i), 0) / sizeof(float) + h * gap] =
          sums.last_weights.at[h][i];
    });
    if (thread_ < 4)
      put_vector(floats_at(memory.bias_gradients(block_.last())) + 2 * lane,
                 sums.last_biases.at[0]);

    float* weights = floats_at(memory.weight_gradients(false, 0, warp, 0)) + 2 * lane;
    // All four lanes of a row have its sum, and two of them store one each.
    float* biases = floats_at(memory.bias_gradients(0)) + (thread_ / 4 + lane % 2 * gap);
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
  int phases_ = 0;  ///< Each warpgroup has a bit, which is the parity of its turns so far.
};

}  // namespace matchstick::detail::fused
