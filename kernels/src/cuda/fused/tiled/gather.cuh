#pragma once

// The first stage of the row pass, which brings a block's rows of the batch to shared memory. It
// needs no weights, so it runs while the previous step ends.

#include "kernels/src/cuda/fused/tiled/block.cuh"

namespace matchstick::detail::fused {

/// The block's last warps gather, since their other tasks come latest. Each tile of rows has an
/// equal share of them.
template <class Block>
class Gather {
 public:
  /// Starts to load the indices of the warp's rows.
  MATCHSTICK_DEVICE explicit Gather(const Block& block)
      : block_(block),
        reader_(block.step),
        rows_(reader_.rows_from((block.row_tile + r_) * tile_side)) {}

  MATCHSTICK_DEVICE void run() const {
    const Stage stage = block_.stage(0);
    if (index_ >= stage.arrivals) return;
    const int warp = index_ / Block::row_tiles;
    const int warps = stage.arrivals / Block::row_tiles;
    gather_inputs(stage, warp, warps);
    gather_targets(warps - 1 - warp, warps);
    block_.end_of(0).arrive();
  }

 private:
  MATCHSTICK_DEVICE void gather_inputs(const Stage& stage, int warp, int warps) const {
    constexpr int most = 4;
    const int at_once = stage.span.count <= warps ? 1 : stage.span.count <= 2 * warps ? 2 : most;
#pragma unroll 1
    for (int done = warp * at_once; done < stage.span.count; done += warps * at_once) {
      const Span span{stage.span.first + done, min(at_once, stage.span.count - done)};
      FloatTile loaded[most] = {};
      reader_.load_inputs(loaded, rows_, (block_.row_tile + r_) * tile_side, stage.width, span);
#pragma unroll 1
      for (int tile = span.first; tile < span.first + span.count; ++tile) {
        if (Block::general && stage.values != nowhere) {
          block_.floats_at(stage.values, tile, r_)
              .store(reader_.values_of(loaded[0], block_.operands));
        } else {
          const Tile operand = reader_.operand_of(loaded[0], block_.operands);
          const SharedTile to = block_.tiles + (stage.output + tile * Block::row_tiles + r_);
          stage.sends ? block_.send(block_.end_of(0), to, operand) : to.store(operand);
        }
        shift_down(loaded);
      }
    }
  }

  MATCHSTICK_DEVICE void gather_targets(int warp, int warps) const {
    const Stage& loss = block_.stage(block_.step.tiled.loss_stage);
    const int row = r_ * tile_side + segment_row();
#pragma unroll 1
    for (int tile = warp; tile < tiles_for(loss.width); tile += warps) {
      Targets targets{};
      reader_.load_targets(targets, rows_, loss.width, tile);
      targets.expand_class(block_.step, loss.width, tile);
      float* to = block_.element(loss.second, row, tile * tile_side + segment_feature());
      repeat<8>([&](int i) { to[i] = targets.values[i]; });
      if (tile == 0 && segment_feature() == 0)
        block_.row_weights()[row] =
            block_.row_tile * tile_side + row < block_.step.rows ? targets.weight : 0;
    }
  }

  const Block& block_;
  int index_ = block_.warps - 1 - block_.warp;
  int r_ = index_ % Block::row_tiles;
  BatchReader reader_;
  TileRows rows_;
};

/// Saves the inputs for the weight pass. The gather can't, since the previous weight pass still
/// reads their columns then.
template <class Block>
MATCHSTICK_DEVICE void save_inputs(const Block& block, const Task& task) {
  constexpr int row_tiles = Block::row_tiles;
  const Stage stage = block.stage(0);
  wait_for_previous_kernel();
  block.wait(block.end_of(0));
#pragma unroll 1
  for (int i = task.tile; i < stage.span.count * row_tiles; i += task.tiles) {
    block.save(stage.saved + stage.span.first + i / row_tiles, i % row_tiles,
               (block.tiles + (stage.output + stage.span.first * row_tiles + i)).load());
  }
  block.end_of(1).arrive();
}

}  // namespace matchstick::detail::fused
