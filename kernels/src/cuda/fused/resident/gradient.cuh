#pragma once

// The warpgroup of a resident block that sums the weights' gradient. It only starts products whose
// operands are in shared memory, so nearly all of its registers are free to hold the sums.

#include "kernels/src/cuda/fused/resident/rows.cuh"
#ifndef LOCKSTEP
#define LOCKSTEP 1
#endif

namespace matchstick::detail::fused {

template <bool Fp16>
class GradientWarpgroup {
 public:
  MATCHSTICK_DEVICE explicit GradientWarpgroup(const ResidentBlock& block) : block_(block) {}

  /// Sums the gradient of the block's share of a batch. The persistent form keeps it in shared
  /// memory, and the resident form at the same offsets in the block's part of the workspace.
  MATCHSTICK_DEVICE StepTotals train(int rows, std::uint32_t /*step_number*/,
                                     const StepScale& /*scale*/) {
    Sums sums{};
    const int stride = block_.turn_stride();
    int warpgroup = 0;
#pragma unroll 1
    for (int first = block_.first_row(0); first < rows;) {
      // No warpgroup waits to start another turn after the last two, so those go layer by layer.
      const bool both = LOCKSTEP > 0 && warpgroup == 0 && first + stride < rows && (LOCKSTEP == 2 || first + 2 * stride >= rows);
      const int count = both ? 2 : 1;
      add_turns({Fp16}, sums, {warpgroup, count});
      first += count * stride;
      warpgroup = (warpgroup + count) % row_warpgroups;
    }
    const StepArguments& step = block_.step;
    if (step.resident.persistent) {
      // The sums overwrite operands that another warp's last products may still be reading.
      sync_warpgroup();
      store(sums, [&]<class T>(int offset, T value) { *shared_pointer<T>(block_.base + offset) = value; });
    } else {
      char* to = reinterpret_cast<char*>(block_.member().workspace) + Index{blockIdx.x} * block_.memory().end();
      store(sums, [&]<class T>(int offset, T value) { __stcg(reinterpret_cast<T*>(to + offset), value); });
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
#pragma unroll 1
    for (int i = 0; i < warpgroups.count; ++i) {
      const int warpgroup = warpgroups.first + i;
      block_.stored(layer, warpgroup).wait(phases_ >> warpgroup);
      fence_async_proxy();
      start_wgmma_group<4>([&](int k) { start(warpgroup, k); }, sums...);
    }
  }

  /// Adds the next turn of each of the warpgroups.
  MATCHSTICK_DEVICE void add_turns(Operands type, Sums& sums, Span warpgroups) {
    const ResidentMemory memory = block_.memory();
    const auto last = [&](int warpgroup, int k) {
      const SharedMatrix inputs = block_.inputs(block_.last(), warpgroup);
      const SharedMatrix gradients{block_.base + memory.loss_gradients(warpgroup)};
      start_gradient(type, sums.last_weights, inputs, gradients, k);
      start_gradient(type, sums.last_biases, SharedOnes{inputs.address + ResidentMemory::matrix_bytes}, gradients, k);
    };
    add_layer(block_.last(), warpgroups, last, sums.last_weights, sums.last_biases);
#pragma unroll
    for (int layer = resident_hidden_layers - 1; layer >= 0; --layer) {
      const auto hidden = [&](int warpgroup, int k) {
        start_gradient(type, sums.hidden[layer], {block_.base + memory.hidden_gradients(layer, warpgroup)},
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

  template <class Put>
  MATCHSTICK_DEVICE void store(const Sums& sums, const Put& put) const {
    const ResidentMemory memory = block_.memory();
    const auto put_vector = [&](int offset, const float(&values)[4]) {
      put(offset, float2{values[0], values[1]});
      put(offset + gradient_gap, float2{values[2], values[3]});
    };
    const int lane = thread_ % lanes;
    const int warp = thread_ / lanes;
    const int first_tiles = tiles_for(block_.step.resident.boundaries[0].width);
    each_value([&](int h, int i) {
      // The lane has the output 4 t + i, and the input at the position g + 8 h.
      const int row = position_of(i) + 2 * (lane % 4);
      put(memory.weight_gradients(true, block_.last(), 0, warp) + gradient_offset(row, lane / 8) +
              h * gradient_gap + lane / 4 % 2 * sizeof(float),
          sums.last_weights.at[h][i]);
    });
    if (thread_ < 4)
      put_vector(memory.bias_gradients(block_.last()) + lane * sizeof(float2), sums.last_biases.at[0]);
#pragma unroll
    for (int layer = 0; layer < resident_hidden_layers; ++layer) {
      if (layer > 0 && layer >= block_.last()) break;
      const LayerGradient& gradient = sums.hidden[layer];
      const int first = memory.weight_gradients(false, layer, warp, 0) + lane * sizeof(float2);
      repeat<2 * resident_width>([&](int half) {
        if (layer > 0 || half / 2 < first_tiles)
          put_vector(first + half * tile_bytes, gradient.tiles[half / 2].at[half % 2]);
      });
      // All four lanes of a row have its sum.
      repeat<2>([&](int h) {
        if (lane % 4 == 0) {
          put(memory.bias_gradients(layer) + thread_ / 4 * sizeof(float) + h * gradient_gap,
              gradient.biases.at[h][0]);
        }
      });
    }
  }

  ResidentBlock block_;
  int thread_ = pinned_in_register(threadIdx.x % warpgroup_threads);
  int phases_ = 0;  ///< Each warpgroup has a bit, which is the parity of its turns so far.
};

}  // namespace matchstick::detail::fused
