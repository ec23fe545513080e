#pragma once

// The forward and backward pass of a resident block's warpgroup. The activations pass from one
// product to the next in registers, and go to shared memory only for the weights' gradient.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/resident/block.cuh"
#include "kernels/src/cuda/fused/tiles/strip.cuh"

namespace matchstick::detail::fused {

/// What a thread has found out in a step.
struct StepTotals {
  float loss = 0;
  float peak = 0;
};

/// The tiles that a warp keeps in its registers. They must not be in one object with a pointer, or
/// nvcc 13.0 takes for ever to infer that pointer's address space.
struct RowRegisters {
  FloatStrip sums;
  Strip tiles;
  /// These three are the next turn's rows, which are taken during the backward pass.
  Strip inputs;
  FloatTile targets;
  float weights[2];
  /// The derivatives of the activation that the gradient goes back through next. A ReLU's are
  /// masks.
  Strip slopes;
  /// This is a stack, with an entry for each hidden layer but the last. `relus[0]` is the newest.
  /// Bits spare the backward pass reading shared memory, which is slow while wgmma reads it too.
  ReluBits relus[resident_hidden_layers - 1];
};

template <bool OnlyRelu, bool Fp16>
class RowWarpgroup {
 public:
  static constexpr bool takes_rows = true;

  MATCHSTICK_DEVICE RowWarpgroup(const ResidentBlock& block, RowRegisters& registers)
      : block_(block),
        step_(block.step),
        sums_(registers.sums),
        tiles_(registers.tiles),
        held_(registers) {
    if (first_row_ < step_.rows) take_staged_rows();
  }

  /// Takes the warpgroup's share of the next batch of the `left` rows forward and back. Each turn
  /// ends by taking the rows of the next, so that a step starts with its first product.
  MATCHSTICK_DEVICE StepTotals train(int left, std::uint32_t step_number, const StepScale& scale) {
    StepTotals totals;
    step_number_ = step_number;
    int rows = min(step_.rows, left);
    int later_rows = left - rows;
    materialize(rows, later_rows);
#pragma unroll 1
    for (int first = first_row_; first < rows;) {
      is_first_turn_ = first == first_row_;
      row_ = first + warp_ * tile_side;
      first += row_warpgroups * block_.turn_stride();
      forward();
      output(scale, totals);
      ++turns_;
      backward(/*has_another_turn=*/first < rows);
      if (first >= rows && first_row_ < later_rows) take_staged_rows();
    }
    return totals;
  }

 private:
  static constexpr bool general = !OnlyRelu;

  MATCHSTICK_DEVICE Boundary boundary(int index) const { return step_.resident.boundaries[index]; }
  MATCHSTICK_DEVICE SharedRows inputs(int layer) const {
    return inputs_ + layer * ResidentMemory::layer_bytes;
  }
  MATCHSTICK_DEVICE SharedRows hidden_gradients(int layer) const {
    return hidden_gradients_ + layer * ResidentMemory::layer_bytes;
  }

  /// Applies the element-wise operations before a dense layer, and rounds the result into `tiles_`.
  MATCHSTICK_DEVICE void activate_before(int layer) {
    if constexpr (!general) {
      repeat<resident_width>([&](int k) { tiles_[k] = operands_.round</*Relu=*/true>(sums_[k]); });
    } else {
      const Boundary here = boundary(layer);
      repeat<resident_width>([&](int k) {
        FloatTile values = sums_[k];
        const FloatTile derivatives =
            apply_elementwise(values, shared_member(), here.elementwise, step_number_, here.width,
                              {row_ / tile_side, k});
        hidden_gradients(layer - 1).store(k, operands_.round(derivatives));
        tiles_[k] = operands_.round(values);
      });
    }
  }

  MATCHSTICK_DEVICE void take_staged_rows() {
    block_.staged(warpgroup_).wait(turns_);
    repeat<resident_width>(
        [&](int k) { held_.inputs[k] = (staged_inputs_ + k).load_if(k < 2 || has_many_inputs_); });
    repeat<2>([&](int h) {
      as_float4(held_.targets.at[h]) = bit_cast<float4>((staged_targets_ + h).load_if(filled_ > 0));
      held_.weights[h] = load_shared(staged_weights_ + h * 8 * sizeof(float));
    });
    block_.taken().arrive();
  }

  template <int Depth, class Sums>
  MATCHSTICK_DEVICE void start_layer(int layer, Sums& sums, const Strip& inputs) const {
    start_forward<Depth>(operands_, sums, inputs, block_.weights(layer), bias_factors(operands_));
  }

  template <int Depth>
  MATCHSTICK_DEVICE void first_layer() {
    start_layer<Depth>(0, sums_, held_.inputs);
    if constexpr (general) store_first_inputs();
    wait_wgmma_groups<0>(sums_);
  }

  /// This is a turn's first store. It must wait for the gradient of the turn before, so it comes as
  /// late as it can.
  MATCHSTICK_DEVICE void store_first_inputs() {
    if (!is_first_turn_) block_.summed(warpgroup_).wait(later_turns_++);
    repeat<resident_width>([&](int k) {
      if (k < 2 || has_many_inputs_) inputs(0).store(k, held_.inputs[k]);
    });
  }

  MATCHSTICK_DEVICE void store_inputs(int layer) {
    if (!general && layer == 1) store_first_inputs();
    store_strip(inputs(layer), tiles_);
  }

  /// Takes the inputs to the last hidden layer's output in `tiles_`.
  MATCHSTICK_DEVICE void forward() {
    has_many_inputs_ ? first_layer<resident_width>() : first_layer<2>();
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      activate_before(layer);
      if (layer == block_.last()) break;
      start_layer<resident_width>(layer, sums_, tiles_);
      store_inputs(layer);
      if constexpr (!general) {
        ReluBits bits = ReluBits::of(tiles_);
        materialize(bits.word);
        shift_up(held_.relus);
        held_.relus[0] = bits;
      }
      wait_wgmma_groups<0>(sums_);
    }
  }

  /// Turns the outputs into the loss's gradient, and returns the loss of the lane's two rows. The
  /// lanes that hold a row differ in `LaneBits`.
  template <int LaneBits>
  MATCHSTICK_DEVICE float take_loss(FloatTile& values) const {
    float loss = 0;
    // The general kernels have no registers to spare for a copy of the loss.
    (general ? block_.loss() : loss_).with_chosen([&](const auto& formula) {
      repeat<2>([&](int h) {
        const RowResult<4> result =
            row_loss(formula, general && step_.softmax, LaneGroup<4, LaneBits>{filled_},
                     bit_cast<RowValues<4>>(values.at[h]),
                     bit_cast<RowValues<4>>(held_.targets.at[h]), held_.weights[h]);
        repeat<4>([&](int i) { values.at[h][i] = result.gradient(i); });
        loss += result.loss;
      });
    });
    return loss;
  }

  /// Runs the output layer and the loss in float32, and leaves the gradient in the first of
  /// `tiles_`.
  MATCHSTICK_DEVICE void output(const StepScale& scale, StepTotals& totals) {
    FloatTile values{};
    start_layer<resident_width>(block_.last(), values, tiles_);
    store_inputs(block_.last());
    if constexpr (!general) set_slopes([&](int k) { return relu_mask(tiles_[k]); });
    float factor = scale.factor();
    materialize(factor);
    wait_wgmma_groups<0>(values);

    FloatTile derivatives;
    if constexpr (general) {
      derivatives =
          apply_elementwise(values, shared_member(), boundary(step_.resident.layers).elementwise,
                            step_number_, outputs_, {row_ / tile_side, 0});
    }
    // Up to four outputs are all in one lane, so their loss needs no shuffles.
    const float loss =
        __builtin_expect(outputs_ <= 4, 1) ? take_loss<0>(values) : take_loss<3>(values);
    if constexpr (general) values *= derivatives;
    tiles_[0] = scaled_operand(values, factor, operands_, totals.peak);
    if (filled_ == outputs_) totals.loss += loss;  // A row's first lane counts its loss.
  }

  /// Sets the k-th tile of slopes to `make(k)` while a product runs, and not after it.
  template <class Make>
  MATCHSTICK_DEVICE void set_slopes(const Make& make) {
    repeat<resident_width>([&](int k) {
      held_.slopes[k] = make(k);
      repeat<4>([&](int i) { materialize(held_.slopes[k].words[i]); });
    });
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
  MATCHSTICK_DEVICE void hand_over(int layer, SharedRows to) const {
    repeat<Width>([&](int k) { to.store(k, tiles_[k]); });
    block_.stored(layer).arrive();
  }

  template <int Width>
  MATCHSTICK_DEVICE void backward_layer(int layer, SharedRows gradients, bool has_another_turn) {
    hand_over<Width>(layer, gradients);
    start_backward<Width>(layer);
    if constexpr (general) {
      set_slopes([&](int k) { return hidden_gradients(layer - 1).load(k); });
    } else if constexpr (Width > 1) {
      set_slopes([&](int k) { return held_.relus[0].mask(k); });
      shift_down(held_.relus);
    }
    // The warpgroups share the room for staged rows, so they take them at different stages.
    if (has_another_turn && layer == (warpgroup_ == 0 ? block_.last() : 1)) take_staged_rows();
    wait_wgmma_groups<0>(sums_);
    repeat<resident_width>([&](int k) {
      if constexpr (general) {
        FloatTile gradient = operands_.widen(held_.slopes[k]);
        gradient *= sums_[k];
        tiles_[k] = operands_.round(gradient);
      } else {
        tiles_[k] = masked(operands_.round(sums_[k]), held_.slopes[k]);
      }
    });
  }

  MATCHSTICK_DEVICE void backward(bool has_another_turn) {
    backward_layer<1>(block_.last(), loss_gradients_, has_another_turn);
#pragma unroll 1
    for (int layer = block_.last() - 1; layer > 0; --layer)
      backward_layer<resident_width>(layer, hidden_gradients(layer), has_another_turn);
    hand_over<resident_width>(0, hidden_gradients(0));
    if (step_.planar.gradients == nullptr) return;
    start_backward<resident_width>(0);
    wait_wgmma_groups<0>(sums_);
    const int width = boundary(0).width;
    repeat<resident_width>([&](int k) {
      if (k * tile_side < width)
        store_input_gradient(step_.planar, operands_.round(sums_[k]), row_, width, k);
    });
  }

  MATCHSTICK_DEVICE std::uint32_t staged_at(int offset) const {
    return pinned_in_register(block_.base + block_.memory().staged_rows() + offset);
  }
  MATCHSTICK_DEVICE SharedRows rows_at(int offset) const {
    return SharedMatrix{block_.base + offset}.rows(warp_);
  }

  ResidentBlock block_;
  const StepArguments& step_;
  Operands operands_{Fp16};
  int warpgroup_ = warp_index() / 4;
  int warp_ = warp_index() % 4;  ///< The warp's index within its warpgroup.
  int first_row_ = block_.first_row(warpgroup_);
  bool has_many_inputs_ = __any_sync(all_lanes, block_.has_many_inputs());
  int outputs_ = boundary(step_.resident.layers).width;
  SharedTile staged_inputs_{staged_at(offsetof(StagedRows, inputs) +
                                      warp_ * resident_width * tile_bytes +
                                      lane_index() * sizeof(Tile))};
  SharedTile staged_targets_{staged_at(offsetof(StagedRows, targets) + warp_ * 2 * tile_bytes +
                                       lane_index() * sizeof(Tile))};
  std::uint32_t staged_weights_ = staged_at(offsetof(StagedRows, weights) +
                                            (warp_ * tile_side + lane_index() / 4) * sizeof(float));
  /// The number of outputs from the lane's first on.
  int filled_ = pinned_in_register(outputs_ - lane_index() % 4 * 4);
  SharedRows inputs_ = rows_at(block_.memory().inputs(0, warpgroup_));
  SharedRows hidden_gradients_ = rows_at(block_.memory().hidden_gradients(0, warpgroup_));
  SharedRows loss_gradients_ = rows_at(block_.memory().loss_gradients(warpgroup_));
  MemberLoss loss_ = block_.loss();
  int turns_ = 0;
  int later_turns_ = 0;        ///< The number of those that were not the first in their step.
  bool is_first_turn_ = true;  ///< Whether the turn is the warpgroup's first in its step.
  int row_ = 0;                ///< The warp's first row in the batch.
  std::uint32_t step_number_ = 0;

  FloatStrip& sums_;
  Strip& tiles_;
  RowRegisters& held_;
};

}  // namespace matchstick::detail::fused
