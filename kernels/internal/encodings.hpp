#pragma once

// Encodings of coordinates, which are expected between 0 and 1. They are float32 or float64. If
// they are float32, the features may have 16 bits, and so may their gradient in
// `grid_table_gradient`. On a GPU, a grid is several times faster on a large batch if those are
// column-major.

#include <matchstick/kernels/stream.hpp>
#include <numbers>

namespace matchstick::detail {

/// The factor on a coordinate in the Fourier features of this level, counted from 0.
MATCHSTICK_HD constexpr double fourier_frequency(Index level) {
  return std::numbers::pi * static_cast<double>(Index{1} << level);
}

/// For each coordinate in turn, writes its sine and its cosine at each frequency. The width of
/// `out` gives the number of frequencies.
void fourier_features(Stream& stream, View out, ConstView coordinates);
/// Writes the gradient at the coordinates, from the gradient at the features.
void fourier_backward(Stream& stream, View out, ConstView coordinates, ConstView gradient);

/// The layout of a multiresolution hash grid (Müller et al., 2022). Each level has its own rows in
/// one table of features.
struct GridLayout {
  static constexpr int max_dimensions = 4;
  static constexpr int max_levels = 32;

  struct Level {
    std::uint32_t resolution;  ///< The number of cells along each coordinate.
    std::uint32_t first_row;
    std::uint32_t row_mask;  ///< The level's number of rows, which is a power of two, less 1.
    /// A corner's row mixes each of its coordinates times its multiplier. A level with a row for
    /// every corner adds those up, and a hashed level takes their exclusive or.
    bool hashed;
    std::uint32_t multipliers[max_dimensions];
  };

  int dimensions = 0;
  int features = 0;
  int level_count = 0;
  Index table_rows = 0;
  Level levels[max_levels] = {};

  Index output_width() const { return Index{level_count} * features; }
};

/// A scaled coordinate is kept within this of 0 where it picks a cell.
inline constexpr double max_grid_position = 0x1p30;

/// Writes each level's features, interpolated between the corners of the point's cell. The table is
/// contiguous.
void grid_features(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                   ConstView table);
/// Writes the gradient at the coordinates, from the gradient at the features.
void grid_backward(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                   ConstView table, ConstView gradient);

/// Working memory for `grid_table_gradient`.
struct GridScratch {
  View sums;  ///< Eight bytes for each number of the table. They start as zeros, and are left so.
  View squares;  ///< A row of the table's type and the gradient's width.
};

/// Writes the table's gradient into `out`. It sums in fixed point, so that the result has the same
/// bits in whatever order the threads run.
void grid_table_gradient(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                         ConstView gradient, const GridScratch& scratch);

}  // namespace matchstick::detail
