#pragma once

// The forward and backward pass of a resident block's warpgroup. The activations pass from one
// product to the next in registers, and go to shared memory only for the weights' gradient.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/resident/block.cuh"

namespace matchstick::detail::fused {

/// What a thread has found out in a step.
struct StepTotals {
  float loss = 0;
  float peak = 0;
};

template <bool OnlyRelu, bool Fp16>
class RowWarpgroup {
 public:
  /// Starts to load the first rows. From then on, each turn loads those of the next.
  MATCHSTICK_DEVICE explicit RowWarpgroup(const ResidentBlock& block)
      : block_(block), step_(block.step), reader_(block.step) {
    next_rows_ = reader_.rows_from(ahead_row_);
    load_inputs();
    load_targets();
  }

  /// Takes the warpgroup's share of a batch of so many rows forward and back.
  MATCHSTICK_DEVICE StepTotals train(int rows, std::uint32_t step_number, const StepScale& scale) {
    StepTotals totals;
    step_number_ = step_number;
#pragma unroll 1
    for (int first = block_.first_row(warpgroup_); first < rows; first += block_.row_stride()) {
      row_ = first + warp_ * tile_side;
      forward();
      output(rows, scale, totals);
      backward();
      if (loads_late_) {
        load_inputs();
        load_targets();
      }
      ++turns_;
    }
    return totals;
  }

 private:
  static constexpr bool general = !OnlyRelu;

  MATCHSTICK_DEVICE Boundary boundary(int index) const { return step_.resident.boundaries[index]; }
  MATCHSTICK_DEVICE int input_tiles() const { return tiles_for(boundary(0).width); }
  MATCHSTICK_DEVICE int outputs() const { return boundary(step_.resident.layers).width; }

  MATCHSTICK_DEVICE void load_inputs() {
    reader_.load_inputs(loaded_, next_rows_, ahead_row_, boundary(0).width, {0, input_tiles()});
  }

  /// Also moves on to the turn after, which may be in the next batch.
  MATCHSTICK_DEVICE void load_targets() {
    reader_.load_targets(targets_, next_rows_, outputs(), 0);
    ahead_row_ += block_.row_stride();
    if (ahead_row_ - warp_ * tile_side >= step_.rows) {
      ahead_row_ = block_.first_row(warpgroup_) + warp_ * tile_side;
      ahead_batch_ = min(ahead_batch_ + step_.rows, step_.rows_left);
    }
    next_rows_ = reader_.rows_from(ahead_batch_ + ahead_row_);
  }

  /// Applies the element-wise operations before a dense layer, and rounds the result into `tiles_`.
  MATCHSTICK_DEVICE void activate_before(int layer, const FloatTile (&inputs)[resident_width]) {
    if constexpr (!general) {
      repeat<resident_width>([&](int k) { tiles_[k] = operands_.round</*Relu=*/true>(inputs[k]); });
    } else {
      const Boundary here = boundary(layer);
      repeat<resident_width>([&](int k) {
        FloatTile values = inputs[k];
        const FloatTile derivatives =
            apply_elementwise(values, shared_member(), here.elementwise, step_number_, here.width,
                              {row_ / tile_side, k});
        if (layer > 0)
          block_.output_gradients(layer - 1, warpgroup_)
              .store(warp_, k, operands_.round(derivatives));
        tiles_[k] = operands_.round(values);
      });
    }
  }

  template <int Count>
  MATCHSTICK_DEVICE void store_tiles(SharedMatrix to) const {
    repeat<Count>([&](int k) { to.store(warp_, k, tiles_[k]); });
  }

  template <int Depth>
  MATCHSTICK_DEVICE void first_layer() {
    if (general && boundary(0).elementwise.count > 0) {
      activate_before(0, loaded_);
    } else if (reader_.is_planar()) {
      repeat<Depth>([&](int k) { tiles_[k] = reader_.operand_of(loaded_[k], operands_); });
    } else {
      repeat<Depth>([&](int k) { tiles_[k] = operands_.round(loaded_[k]); });
    }
    start_forward<Depth>(operands_, sums_, tiles_, block_.weights(0));
    block_.summed(warpgroup_).wait(turns_ - 1);
    store_tiles<Depth>(block_.inputs(0, warpgroup_));
    wait_wgmma_groups<0>(sums_);
  }

  /// Takes the inputs to the last hidden layer's output in `tiles_`.
  MATCHSTICK_DEVICE void forward() {
    !general&& input_tiles() <= 2 ? first_layer<2>() : first_layer<resident_width>();
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      activate_before(layer, sums_);
      if (layer == block_.last()) break;
      start_forward<resident_width>(operands_, sums_, tiles_, block_.weights(layer));
      store_tiles<resident_width>(block_.inputs(layer, warpgroup_));
      wait_wgmma_groups<0>(sums_);
    }
  }

  /// Runs the output layer and the loss in float32, and leaves the gradient in the first of
  /// `tiles_`.
  MATCHSTICK_DEVICE void output(int rows, const StepScale& scale, StepTotals& totals) {
    FloatTile sums{};
    start_forward<resident_width>(operands_, sums, tiles_, block_.weights(block_.last()));
    store_tiles<resident_width>(block_.inputs(block_.last(), warpgroup_));
    Targets targets = targets_;
    targets.expand_class(step_, outputs(), 0);
    const float weight = row_ + segment_row() < rows ? targets.weight : 0;
    if (!loads_late_) load_inputs();
    wait_wgmma_groups<0>(sums);

    FloatTile derivatives;
    if constexpr (general) {
      derivatives =
          apply_elementwise(sums, shared_member(), boundary(step_.resident.layers).elementwise,
                            step_number_, outputs(), {row_ / tile_side, 0});
    }
    exchange_halves(sums.at);
    const RowResult<8> result = row_loss(
        shared_member(), general && step_.softmax, LaneGroup<8, 2>{outputs() - segment_feature()},
        bit_cast<RowValues<8>>(sums), bit_cast<RowValues<8>>(targets.values), weight);
    auto gradient = bit_cast<FloatTile>(result.gradient);
    exchange_halves(gradient.at);
    if constexpr (general) gradient *= derivatives;
    if (operands_.fp16) {
      each_value([&](int h, int i) { totals.peak = fmaxf(totals.peak, fabsf(gradient.at[h][i])); });
    }
    gradient *= filled_with(scale.factor());
    tiles_[0] = operands_.round(gradient);
    if (segment_feature() == 0) totals.loss += result.loss;
  }

  /// Starts to take `Width` tiles of gradient at a layer's output back to its input.
  template <int Width>
  MATCHSTICK_DEVICE void start_backward(int layer) {
    const SharedMatrix weights = block_.weights(layer);
    const auto product = [&](int k) {
      if (k == 0)
        return start_product<true, /*Adds=*/false>(operands_, sums_, tiles_[0], weights, 0);
      start_product<true>(operands_, sums_, tiles_[k], weights, k);
    };
    start_wgmma_group<Width>(product, sums_);
  }

  template <int Width>
  MATCHSTICK_DEVICE void hand_over(int layer) const {
    store_tiles<Width>(block_.output_gradients(layer, warpgroup_));
    block_.stored(layer, warpgroup_).arrive();
  }

  template <int Width, class Meanwhile>
  MATCHSTICK_DEVICE void backward_layer(int layer, const Meanwhile& meanwhile) {
    start_backward<Width>(layer);
    const SharedMatrix kept =
        general ? block_.output_gradients(layer - 1, warpgroup_) : block_.inputs(layer, warpgroup_);
    Tile from_forward[resident_width];
    repeat<resident_width>([&](int k) { from_forward[k] = kept.load(warp_, k); });
    hand_over<Width>(layer);
    meanwhile();
    wait_wgmma_groups<0>(sums_);
    repeat<resident_width>([&](int k) {
      if constexpr (general) {
        FloatTile gradient = operands_.widen(from_forward[k]);
        gradient *= sums_[k];
        tiles_[k] = operands_.round(gradient);
      } else {
        tiles_[k] = through_relu(operands_.round(sums_[k]), from_forward[k]);
      }
    });
  }

  MATCHSTICK_DEVICE void backward() {
    backward_layer<1>(block_.last(), [&] {
      if (!loads_late_) load_targets();
    });
#pragma unroll 1
    for (int layer = block_.last() - 1; layer > 0; --layer)
      backward_layer<resident_width>(layer, [] {});
    if (step_.planar.gradients == nullptr) return hand_over<resident_width>(0);
    start_backward<resident_width>(0);
    hand_over<resident_width>(0);
    wait_wgmma_groups<0>(sums_);
    repeat<resident_width>([&](int k) {
      if (k < input_tiles())
        reader_.store_input_gradient(operands_.round(sums_[k]), row_, boundary(0).width, k);
    });
  }

  ResidentBlock block_;
  const StepArguments& step_;
  BatchReader reader_;
  Operands operands_{Fp16};
  int warpgroup_ = warp_index() / 4;
  int warp_ = warp_index() % 4;  ///< The warp's index within its warpgroup.
  /// With one turn in a step, the warps have time for the loads while the gradient is being summed.
  bool loads_late_ = step_.rows <= block_.row_stride();
  int turns_ = 0;
  int row_ = 0;  ///< The warp's first row in the batch.
  std::uint32_t step_number_ = 0;

  int ahead_batch_ = 0;  ///< These two are where the turn that is being loaded starts.
  int ahead_row_ = block_.first_row(warpgroup_) + warp_ * tile_side;
  TileRows next_rows_;
  FloatTile loaded_[resident_width] = {};
  Targets targets_ = {};

  FloatTile sums_[resident_width];
  Tile tiles_[resident_width];
};

}  // namespace matchstick::detail::fused
