#pragma once

// The warpgroup of a resident block that gathers the rows. It stages them in shared memory a turn
// at a time, so that the others neither compute addresses nor wait for global memory.

#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/resident/block.cuh"

namespace matchstick::detail::fused {

template <bool OnlyRelu, bool Fp16>
class GatherWarpgroup {
 public:
  /// Starts to load the indices of the first rows.
  MATCHSTICK_DEVICE explicit GatherWarpgroup(const ResidentBlock& block)
      : block_(block), step_(block.step), reader_(block.step) {}

  /// Starts to bring the next turn's rows to the L2 cache.
  MATCHSTICK_DEVICE void prefetch() const { reader_.prefetch(rows_, inputs(), outputs()); }

  /// Stages the block's turns in the kernel's first `rows_before` rows, and then each warpgroup's
  /// first turn of the next batch.
  MATCHSTICK_DEVICE void stage_until(int rows_before) {
#pragma unroll 1
    while (turn_.first < rows_of(turn_) &&
           (turn_.rows_before < rows_before ||
            (turn_.rows_before == rows_before && turn_.first <= block_.first_row(1)))) {
      stage_next_turn();
    }
  }

 private:
  struct Turn {
    int rows_before;  ///< The number of rows in the kernel's earlier batches.
    int first;        ///< The turn's first row in its batch.
    int warpgroup;
  };

  /// Loads the next turn's rows, and stages them as soon as the turn before has been taken.
  MATCHSTICK_DEVICE void stage_next_turn() {
    const Turn turn = turn_;
    const int row = turn.first + warp_ * tile_side;
    FloatTile loaded[resident_width] = {};
    Targets targets{};
    // In this order, the warp waits for global memory only once.
    const TileRows rows = rows_;
    rows_ = later_rows_;
    prefetch();
    turn_ = after(turn);
    later_rows_ = rows_in(after(turn_));
    reader_.load_targets(targets, rows, outputs(), 0);
    reader_.load_inputs(loaded, rows, row, inputs(), {0, input_tiles_});
    Tile tiles[resident_width];
    to_operands(tiles, loaded, turn);
    targets.expand_class(step_, outputs(), 0);
    if (row + segment_row() >= rows_of(turn)) targets.weight = 0;

    block_.taken().wait(turns_++ - 1);
    StagedRows& staged = block_.staged_rows();
    repeat<resident_width>([&](int k) {
      if (k < 2 || block_.has_many_inputs()) staged.inputs[warp_][k][lane_index()] = tiles[k];
    });
    const int in_turn = warp_ * tile_side + segment_row();
    auto* quads = reinterpret_cast<float4*>(staged.targets[in_turn] + segment_feature());
    repeat<2>([&](int j) {
      if (segment_feature() + 4 * j < outputs())
        quads[j] = bit_cast<float4>(bit_cast<FloatTile>(targets.values).at[j]);
    });
    if (segment_feature() == 0) staged.weights[in_turn] = targets.weight;
    block_.staged(turn.warpgroup).arrive();
  }

  MATCHSTICK_DEVICE int inputs() const { return step_.resident.boundaries[0].width; }
  MATCHSTICK_DEVICE int outputs() const {
    return step_.resident.boundaries[step_.resident.layers].width;
  }
  MATCHSTICK_DEVICE int rows_of(Turn turn) const {
    return min(step_.rows, step_.rows_left - turn.rows_before);
  }
  MATCHSTICK_DEVICE Turn after(Turn turn) const {
    const int first = turn.first + block_.turn_stride();
    if (first < step_.rows) return {turn.rows_before, first, turn.warpgroup ^ 1};
    return {turn.rows_before + rows_of(turn), block_.first_row(0), 0};
  }
  MATCHSTICK_DEVICE TileRows rows_in(Turn turn) const {
    return reader_.rows_from(turn.rows_before + turn.first + warp_ * tile_side);
  }

  /// Applies any element-wise operations before the first dense layer, and rounds the result.
  MATCHSTICK_DEVICE void to_operands(Tile (&tiles)[resident_width],
                                     FloatTile (&loaded)[resident_width], Turn turn) const {
    const Span ops = step_.resident.boundaries[0].elementwise;
    if (!OnlyRelu && ops.count > 0) {
#pragma unroll 1
      for (int k = 0; k < resident_width; ++k) {
        FloatTile values = loaded[0];
        apply_elementwise(values, shared_member(), ops,
                          block_.states()[turn.rows_before / step_.rows].step, inputs(),
                          {turn.first / tile_side + warp_, k});
        shift_down(loaded);
        loaded[resident_width - 1] = values;
      }
    }
    if (reader_.is_planar()) {
      repeat<resident_width>([&](int k) { tiles[k] = reader_.operand_of(loaded[k], {Fp16}); });
    } else {
      repeat<resident_width>([&](int k) { tiles[k] = Operands{Fp16}.round(loaded[k]); });
    }
  }

  ResidentBlock block_;
  const StepArguments& step_;
  BatchReader reader_;
  int warp_ = warp_index() % 4;  ///< The warp's index within its warpgroup.
  int input_tiles_ = tiles_for(inputs());
  int turns_ = 0;
  Turn turn_{0, block_.first_row(0), 0};
  TileRows rows_ = rows_in(turn_);  ///< These are for the next turn, and for the one after it.
  TileRows later_rows_ = rows_in(after(turn_));
};

}  // namespace matchstick::detail::fused
