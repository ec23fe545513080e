#pragma once

// The fused engine cuts every matrix into tiles of 16 x 16. A warp holds a tile as the fragment
// that tensor cores use: lane 4 g + t has the rows g and g + 8, at the positions 2t, 2t + 1, 2t + 8
// and 2t + 9. Memory keeps that order, so a tile moves in one 16-byte access for each lane, and a
// product's result is the next product's operand with no shuffle.
//
// Any assignment of features to positions works, as long as all matrices agree. Lane t gets the
// features 4t to 4t + 3, so that it reads inputs and parameters as one float4.

#include <matchstick/kernels/detail/rounding.hpp>

namespace matchstick::detail::fused {

inline constexpr int tile_side = 16;
inline constexpr int lanes = 32;
inline constexpr int max_cluster = 8;

/// One lane's share of a 16-bit tile: a pair of numbers in each 8 x 8 quadrant. `words[h + 2 j]` is
/// in the h-th half of the rows and the j-th half of the positions.
struct alignas(16) Tile {
  std::uint32_t words[4];
};

/// One lane's share of a float32 tile: `at[h][i]` is row g + 8 h, feature 4 t + i.
struct alignas(16) FloatTile {
  float at[2][4];
};

/// Up to four parameters that are adjacent in the flat buffers, which one lane looks after.
struct FourParameters {
  int offset;      ///< The first one's offset in the flat buffers.
  int filled;      ///< How many of them are not padding. Zero or less means none.
  bool is_vector;  ///< Whether they decay as biases do.
};

inline constexpr int tile_bytes = lanes * sizeof(Tile);
/// wgmma reads a matrix of 64 rows from shared memory as *bands* of 8 positions.
inline constexpr int band_bytes = 1024;

struct Span {
  int first = 0;
  int count = 0;
};

MATCHSTICK_HD constexpr int tiles_for(Index count) {
  return static_cast<int>(divide_up(count, tile_side));
}

MATCHSTICK_HD constexpr int feature_at(int position) {
  return position % 8 / 2 * 4 + position / 8 * 2 + position % 2;
}

MATCHSTICK_HD constexpr int position_of(int feature) {
  return feature / 4 * 2 + feature % 4 / 2 * 8 + feature % 2;
}

}  // namespace matchstick::detail::fused
