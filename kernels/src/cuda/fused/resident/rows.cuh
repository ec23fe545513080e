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

/// What a lane has of a tile after `exchange_halves<2>`: eight *slots* of one row. Up to four
/// outputs are all in the first four slots of one lane, which makes their loss much quicker.
struct OutputSegment {
  MATCHSTICK_DEVICE static int row() { return lane_index() / 4 + lane_index() / 2 % 2 * 8; }
  MATCHSTICK_DEVICE static int feature(int slot) {
    return slot / 4 * 8 + lane_index() % 2 * 4 + slot % 4;
  }
  MATCHSTICK_DEVICE static int filled(int outputs) {
    return outputs > feature(4) ? 4 + outputs - feature(4) : min(outputs - feature(0), 4);
  }
};

/// The tiles that a warp keeps in its registers. They must not be in one object with a pointer, or
/// nvcc 13.0 takes for ever to infer that pointer's address space.
struct RowRegisters {
  FloatTile sums[resident_width];
  Tile tiles[resident_width];
  /// These are loaded a stage ahead, since shared memory is slow while wgmma reads it. They are the
  /// outputs of the next ReLU that the gradient goes back through, and then the next turn's inputs.
  Tile ahead[resident_width];
  FloatTile targets;  ///< They are in the order of an `OutputSegment`.
};

template <bool OnlyRelu, bool Fp16>
class RowWarpgroup {
 public:
  MATCHSTICK_DEVICE RowWarpgroup(const ResidentBlock& block, RowRegisters& registers)
      : block_(block),
        step_(block.step),
        sums_(registers.sums),
        tiles_(registers.tiles),
        ahead_(registers.ahead),
        targets_(registers.targets) {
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

  template <int Count>
  MATCHSTICK_DEVICE void store_tiles(SharedRows to) const {
    repeat<Count>([&](int k) { to.store(k, tiles_[k]); });
  }

  MATCHSTICK_DEVICE void take_staged_rows() {
    block_.staged(warpgroup_).wait(turns_);
    repeat<resident_width>(
        [&](int k) { ahead_[k] = (staged_inputs_ + k).load_if(k < 2 || has_many_inputs_); });
    repeat<2>([&](int j) {
      as_float4(targets_.at[j]) = bit_cast<float4>(SharedTile{staged_targets_ + j * 32}.load());
    });
    weight_ = load_shared(staged_weight_);
    block_.taken().arrive();
  }

  template <int Depth>
  MATCHSTICK_DEVICE void first_layer() {
    start_forward<Depth>(operands_, sums_, ahead_, block_.weights(0));
    if constexpr (general) store_first_inputs();
    wait_wgmma_groups<0>(sums_);
  }

  /// This is a turn's first store. It must wait for the gradient of the turn before, so it comes as
  /// late as it can.
  MATCHSTICK_DEVICE void store_first_inputs() const {
    block_.summed(warpgroup_).wait(turns_ - 1);
    repeat<resident_width>([&](int k) {
      if (k < 2 || has_many_inputs_) inputs(0).store(k, ahead_[k]);
    });
  }

  MATCHSTICK_DEVICE void store_inputs(int layer) const {
    if (!general && layer == 1) store_first_inputs();
    store_tiles<resident_width>(inputs(layer));
  }

  /// Takes the inputs to the last hidden layer's output in `tiles_`.
  MATCHSTICK_DEVICE void forward() {
    has_many_inputs_ ? first_layer<resident_width>() : first_layer<2>();
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      activate_before(layer);
      if (layer == block_.last()) break;
      start_forward<resident_width>(operands_, sums_, tiles_, block_.weights(layer));
      store_inputs(layer);
      wait_wgmma_groups<0>(sums_);
    }
  }

  /// Turns the outputs into the loss's gradient, and returns the loss of the lane's row. It looks
  /// at only the first `Slots` of each lane's segment.
  template <int Slots>
  MATCHSTICK_DEVICE float take_loss(FloatTile& values) const {
    const LaneGroup<Slots, Slots / 8> group{filled_};
    const auto slots_of = [&](const FloatTile& tile) {
      return group.keep([&](int slot) { return tile.at[slot / 4][slot % 4]; });
    };
    exchange_halves<2>(values.at);
    const RowResult<Slots> result = row_loss(loss_, general && step_.softmax, group,
                                             slots_of(values), slots_of(targets_), weight_);
    each_value([&](int h, int i) {
      values.at[h][i] = 4 * h + i < Slots ? result.gradient((4 * h + i) % Slots) : 0;
    });
    exchange_halves<2>(values.at);
    return result.loss;
  }

  /// Runs the output layer and the loss in float32, and leaves the gradient in the first of
  /// `tiles_`.
  MATCHSTICK_DEVICE void output(const StepScale& scale, StepTotals& totals) {
    FloatTile values{};
    start_forward<resident_width>(operands_, values, tiles_, block_.weights(block_.last()));
    store_inputs(block_.last());
    if constexpr (!general) repeat<resident_width>([&](int k) { ahead_[k] = tiles_[k]; });
    float factor = scale.factor();
    materialize(factor);
    wait_wgmma_groups<0>(values);

    FloatTile derivatives;
    if constexpr (general) {
      derivatives =
          apply_elementwise(values, shared_member(), boundary(step_.resident.layers).elementwise,
                            step_number_, outputs_, {row_ / tile_side, 0});
    }
    const float loss =
        __builtin_expect(outputs_ <= 4, 1) ? take_loss<4>(values) : take_loss<8>(values);
    if constexpr (general) values *= derivatives;
    if (operands_.fp16)
      each_value([&](int h, int i) { totals.peak = fmaxf(totals.peak, fabsf(values.at[h][i])); });
    values *= filled_with(factor);
    tiles_[0] = operands_.round(values);
    if (OutputSegment::feature(0) == 0) totals.loss += loss;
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
    store_tiles<Width>(to);
    block_.stored(layer, warpgroup_).arrive();
  }

  template <int Width>
  MATCHSTICK_DEVICE void backward_layer(int layer, SharedRows gradients, bool has_another_turn) {
    start_backward<Width>(layer);
    hand_over<Width>(layer, gradients);
    Tile from_forward[resident_width];
    repeat<resident_width>([&](int k) {
      from_forward[k] = general ? hidden_gradients(layer - 1).load(k) : relu_mask(ahead_[k]);
    });
    if (layer == 1 && has_another_turn) {
      take_staged_rows();
    } else if (!general && layer > 1) {
      repeat<resident_width>([&](int k) { ahead_[k] = inputs(layer - 1).load(k); });
    }
    wait_wgmma_groups<0>(sums_);
    repeat<resident_width>([&](int k) {
      if constexpr (general) {
        FloatTile gradient = operands_.widen(from_forward[k]);
        gradient *= sums_[k];
        tiles_[k] = operands_.round(gradient);
      } else {
        tiles_[k] = masked(operands_.round(sums_[k]), from_forward[k]);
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
  bool has_many_inputs_ = __any_sync(all_lanes, boundary(0).width > 2 * tile_side);
  int outputs_ = boundary(step_.resident.layers).width;
  int segment_row_ = warp_ * tile_side + OutputSegment::row();
  SharedTile staged_inputs_{staged_at(offsetof(StagedRows, inputs) +
                                      warp_ * resident_width * tile_bytes +
                                      lane_index() * sizeof(Tile))};
  std::uint32_t staged_targets_ =
      staged_at(offsetof(StagedRows, targets) +
                (segment_row_ * tile_side + OutputSegment::feature(0)) * sizeof(float));
  std::uint32_t staged_weight_ =
      staged_at(offsetof(StagedRows, weights) + segment_row_ * sizeof(float));
  int filled_ = pinned_in_register(OutputSegment::filled(outputs_));
  SharedRows inputs_ = rows_at(block_.memory().inputs(0, warpgroup_));
  SharedRows hidden_gradients_ = rows_at(block_.memory().hidden_gradients(0, warpgroup_));
  SharedRows loss_gradients_ = rows_at(block_.memory().loss_gradients(warpgroup_));
  MemberLoss loss_ = block_.loss();
  int turns_ = 0;
  int row_ = 0;  ///< The warp's first row in the batch.
  std::uint32_t step_number_ = 0;

  float weight_ = 0;
  FloatTile (&sums_)[resident_width];
  Tile (&tiles_)[resident_width];
  Tile (&ahead_)[resident_width];
  FloatTile& targets_;
};

}  // namespace matchstick::detail::fused
