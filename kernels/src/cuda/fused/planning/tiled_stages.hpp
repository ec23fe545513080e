#pragma once

// The first half of the tiled form's planning, which lists the stages of the row pass. The second
// half gives their matrices places in memory, and deals the work out to blocks and warps.

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {

/// A matrix that a block keeps for its rows. Until it has a `Place`, its index stands for one.
struct BlockMatrix {
  int tiles;       ///< Its size for one tile of rows.
  bool may_spill;  ///< Whether it may lie in global memory.
  int first_stage;
  int last_stage;
};

/// A stage as it would be if one block ran all of it.
struct WholeStage {
  Stage stage;
  bool divided = false;  ///< Whether the blocks of a cluster divide its tiles.
  // The rest are for products.
  int depth = 0;
  int packed = 0;  ///< The offset of its weights, in which each output tile has a row.
  bool biased = false;
  int splits = 1;
  std::uint32_t finish = 0;  ///< The `Task::Flags` that say what becomes of the sums.
  Place input = nowhere;
  Place mask = nowhere;
  Place terms = nowhere;

  int tiles() const { return tiles_for(stage.width); }
  int row_length() const { return depth + static_cast<int>(biased); }
};

struct StageList {
  std::vector<WholeStage> stages;
  std::vector<TileOp> ops;
  std::vector<BlockMatrix> matrices;
  std::vector<ParameterTile> parameter_tiles;
  int saved_columns = ones_column + 1;
  int packed_tiles = 0;
};

StageList list_stages(const Network& network, const Tiling& tiling);

}  // namespace matchstick::detail::fused
