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

  /// Stages the block's next turn, if it has one, as soon as the turn before has been taken.
  MATCHSTICK_DEVICE void stage_next_turn() {
    const Turn turn = turn_;
    if (turn.first >= rows_of(turn)) return;
    const int row = turn.first + warp_ * tile_side;
    FloatTile loaded[resident_width] = {};
    Targets targets{};
    reader_.load_inputs(loaded, rows_, row, inputs(), {0, tiles_for(inputs())});
    reader_.load_targets(targets, rows_, outputs(), 0);
    turn_ = after(turn);
    rows_ = later_rows_;
    prefetch();
    later_rows_ = rows_in(after(turn_));
    Tile tiles[resident_width];
    to_operands(tiles, loaded, turn);
    targets.expand_class(step_, outputs(), 0);
    if (row + segment_row() >= rows_of(turn)) targets.weight = 0;

    block_.taken().wait(turns_++ - 1);
    StagedRows& staged = block_.staged_rows();
    repeat<resident_width>([&](int k) { staged.inputs[warp_][k][lane_index()] = tiles[k]; });
    const int in_turn = warp_ * tile_side + segment_row();
    auto* segment = reinterpret_cast<FloatTile*>(staged.targets[in_turn] + segment_feature());
    *segment = bit_cast<FloatTile>(targets.values);
    if (segment_feature() == 0) staged.weights[in_turn] = targets.weight;
    block_.staged(turn.warpgroup).arrive();
  }

 private:
  struct Turn {
    int step;   ///< It counts from the kernel's first.
    int first;  ///< The turn's first row in its batch.
    int warpgroup;
  };

  MATCHSTICK_DEVICE int inputs() const { return step_.resident.boundaries[0].width; }
  MATCHSTICK_DEVICE int outputs() const {
    return step_.resident.boundaries[step_.resident.layers].width;
  }
  /// Returns the number of rows before the turn's batch, or all of them past the last batch.
  MATCHSTICK_DEVICE int rows_before(Turn turn) const {
    return static_cast<int>(min(Index{turn.step} * step_.rows, Index{step_.rows_left}));
  }
  MATCHSTICK_DEVICE int rows_of(Turn turn) const {
    return min(step_.rows, step_.rows_left - rows_before(turn));
  }
  MATCHSTICK_DEVICE Turn after(Turn turn) const {
    const int first = turn.first + block_.turn_stride();
    if (first < step_.rows) return {turn.step, first, turn.warpgroup ^ 1};
    return {turn.step + 1, block_.first_row(0), 0};
  }
  MATCHSTICK_DEVICE TileRows rows_in(Turn turn) const {
    return reader_.rows_from(rows_before(turn) + turn.first + warp_ * tile_side);
  }

  /// Applies any element-wise operations before the first dense layer, and rounds the result.
  MATCHSTICK_DEVICE void to_operands(Tile (&tiles)[resident_width],
                                     FloatTile (&loaded)[resident_width], Turn turn) const {
    const Span ops = step_.resident.boundaries[0].elementwise;
    if (!OnlyRelu && ops.count > 0) {
#pragma unroll 1
      for (int k = 0; k < resident_width; ++k) {
        FloatTile values = loaded[0];
        apply_elementwise(values, shared_member(), ops, block_.states()[turn.step].step, inputs(),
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
  int turns_ = 0;
  Turn turn_{0, block_.first_row(0), 0};
  TileRows rows_ = rows_in(turn_);  ///< These are for the next turn, and for the one after it.
  TileRows later_rows_ = rows_in(after(turn_));
};

}  // namespace matchstick::detail::fused
