#pragma once

// The hash grid's kernels. Their loops have a row for each level and a column for each point, so
// that neighbouring threads read one level's part of the table, which then stays in the cache.

#include <atomic>

#include "kernels/internal/encodings.hpp"
#include "kernels/internal/layer_ops.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// Limits a scaled coordinate to where it can pick a cell. NaN becomes the lowest.
template <class T>
MATCHSTICK_HD T within_grid(T position) {
  constexpr T limit = max_grid_position;
  const T above = position > -limit ? position : -limit;
  return above < limit ? above : limit;
}

/// The cell that holds a point, at one level.
template <class T, int Dimensions>
struct GridCell {
  static constexpr int corners = 1 << Dimensions;
  std::uint32_t rows[corners];  ///< Each corner's row in the level's part of the table.
  T fractions[Dimensions];      ///< How far the point lies across the cell.

  /// `coordinate` is a function of the dimension.
  template <class Coordinate>
  MATCHSTICK_HD GridCell(const GridLayout::Level& level, const Coordinate& coordinate) {
    std::uint32_t lowest[Dimensions];
    for (int d = 0; d < Dimensions; ++d) {
      const T position = coordinate(d) * static_cast<T>(level.resolution);
      const T whole = std::floor(within_grid(position));
      lowest[d] = static_cast<std::uint32_t>(static_cast<std::int32_t>(whole));
      fractions[d] = position - whole;
    }
    for (int corner = 0; corner < corners; ++corner) {
      std::uint32_t row = 0;
      for (int d = 0; d < Dimensions; ++d) {
        const std::uint32_t term = (lowest[d] + (corner >> d & 1)) * level.multipliers[d];
        row = level.hashed ? row ^ term : row + term;
      }
      rows[corner] = row & level.row_mask;
    }
  }

  /// A corner's share in the interpolation or, if a dimension is given, that share's derivative by
  /// the dimension's fraction.
  MATCHSTICK_HD T weight(int corner, int by_dimension = -1) const {
    T product = 1;
    for (int d = 0; d < Dimensions; ++d) {
      const bool is_upper = (corner >> d & 1) != 0;
      product *= d == by_dimension ? (is_upper ? T(1) : T(-1))
                 : is_upper        ? fractions[d]
                                   : 1 - fractions[d];
    }
    return product;
  }

  /// `feature` is a function of a row of the level.
  template <class Feature>
  MATCHSTICK_HD T interpolate(const Feature& feature, int by_dimension = -1) const {
    T total = 0;
    for (int corner = 0; corner < corners; ++corner)
      total += weight(corner, by_dimension) * feature(rows[corner]);
    return total;
  }
};

/// The place in the table of one feature of a level's row.
MATCHSTICK_HD Index grid_offset(const GridLayout& grid, Index level, Index row, int feature) {
  return (grid.levels[level].first_row + row) * grid.features + feature;
}

/// Calls `visit<Dimensions>()` for the grid's dimensions.
template <class Visit>
void with_dimensions(const GridLayout& grid, const Visit& visit) {
  if (grid.dimensions == 1) visit.template operator()<1>();
  if (grid.dimensions == 2) visit.template operator()<2>();
  if (grid.dimensions == 3) visit.template operator()<3>();
  if (grid.dimensions == 4) visit.template operator()<4>();
}

/// Calls `visit<T, Dimensions>()` for a type of the list and the grid's dimensions.
template <class Types, class Visit>
void with_grid_types(Scalar scalar, const GridLayout& grid, const Visit& visit) {
  with_scalar(Types(), scalar, [&]<class T>() {
    with_dimensions(grid, [&]<int Dimensions>() { visit.template operator()<T, Dimensions>(); });
  });
}

template <class Out, int Dimensions>
struct GridFunctor {
  using T = Arithmetic<Out>;
  GridLayout grid;
  Matrix<Out> out;
  Matrix<const T> coordinates;
  const T* table;

  MATCHSTICK_HD T load(Index /*level*/, Index /*point*/) const { return 0; }
  MATCHSTICK_HD void store(Index level, Index point, T /*nothing*/) const {
    const GridCell<T, Dimensions> cell(grid.levels[level],
                                       [&](int d) { return coordinates(point, d); });
    for (int i = 0; i < grid.features; ++i) {
      const auto feature = [&](Index row) { return table[grid_offset(grid, level, row, i)]; };
      out.set(point, level * grid.features + i, cell.interpolate(feature));
    }
  }
};

struct GridCall {
  const GridLayout& grid;
  View out;
  ConstView coordinates;
  ConstView table;

  template <class Loops>
  void run(Stream& stream) const {
    with_grid_types<Floats>(out.scalar, grid, [&]<class Out, int Dimensions>() {
      const GridFunctor<Out, Dimensions> functor{grid, out, coordinates,
                                                 static_cast<const Arithmetic<Out>*>(table.data)};
      Loops::template each<1>(stream, grid.level_count, out.rows, functor);
    });
  }
};

/// Here a row is a dimension, and one thread goes through the levels.
template <class T, int Dimensions>
struct GridBackwardFunctor {
  GridLayout grid;
  Matrix<T> out;
  Matrix<const T> coordinates;
  const T* table;
  Matrix<const T> gradient;

  MATCHSTICK_HD T load(Index dimension, Index point) const {
    T total = 0;
    for (Index level = 0; level < grid.level_count; ++level) {
      const GridCell<T, Dimensions> cell(grid.levels[level],
                                         [&](int d) { return coordinates(point, d); });
      for (int i = 0; i < grid.features; ++i) {
        const auto feature = [&](Index row) { return table[grid_offset(grid, level, row, i)]; };
        total += gradient(point, level * grid.features + i) *
                 static_cast<T>(grid.levels[level].resolution) *
                 cell.interpolate(feature, static_cast<int>(dimension));
      }
    }
    return total;
  }
  MATCHSTICK_HD void store(Index dimension, Index point, T total) const {
    out.set(point, dimension, total);
  }
};

struct GridBackwardCall {
  const GridLayout& grid;
  View out;
  ConstView coordinates;
  ConstView table;
  ConstView gradient;

  template <class Loops>
  void run(Stream& stream) const {
    with_grid_types<Reals>(out.scalar, grid, [&]<class T, int Dimensions>() {
      const GridBackwardFunctor<T, Dimensions> functor{grid, out, coordinates,
                                                       static_cast<const T*>(table.data), gradient};
      Loops::template each<1>(stream, Dimensions, out.rows, functor);
    });
  }
};

/// The fixed-point sums of the table's gradient. Integers add up to the same bits in any order.
template <class T>
struct FixedPointSums {
  std::uint64_t* sums;
  const T* squares;  ///< For each column of the features' gradient, the sum of its squares.
  T points;

  /// The value of one unit, for a column. No sum can be larger than the root of `points` times the
  /// column's squares, so none overflows. It is not finite if the column is not.
  MATCHSTICK_HD T unit(Index column) const {
    constexpr T lost_to_underflow = T(1e-36);
    return std::sqrt(points * (squares[column] + points * lost_to_underflow)) * T(0x1p-60);
  }

  MATCHSTICK_HD void add(Index offset, T units) const {
    if (!(std::abs(units) < T(0x1p62))) return;  // NaN reaches the result through `unit`.
    const auto term = static_cast<std::uint64_t>(static_cast<std::int64_t>(units));
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long*>(sums + offset), term);
#else
    std::atomic_ref(sums[offset]).fetch_add(term, std::memory_order_relaxed);
#endif
  }
};

template <class Gradient, int Dimensions>
struct GridScatterFunctor {
  using T = Arithmetic<Gradient>;
  GridLayout grid;
  FixedPointSums<T> fixed;
  Matrix<const T> coordinates;
  Matrix<const Gradient> gradient;

  MATCHSTICK_HD T load(Index /*level*/, Index /*point*/) const { return 0; }
  MATCHSTICK_HD void store(Index level, Index point, T /*nothing*/) const {
    const GridCell<T, Dimensions> cell(grid.levels[level],
                                       [&](int d) { return coordinates(point, d); });
    for (int i = 0; i < grid.features; ++i) {
      const Index column = level * grid.features + i;
      const T units = gradient(point, column) / fixed.unit(column);
      for (int corner = 0; corner < cell.corners; ++corner)
        fixed.add(grid_offset(grid, level, cell.rows[corner], i), cell.weight(corner) * units);
    }
  }
};

/// Turns the sums into the table's gradient, and clears them. Here a column is a row of the level.
template <class T>
struct GridCollectFunctor {
  GridLayout grid;
  FixedPointSums<T> fixed;
  T* out;

  MATCHSTICK_HD bool load(Index level, Index row) const {
    return row <= grid.levels[level].row_mask;
  }
  MATCHSTICK_HD void store(Index level, Index row, bool exists) const {
    for (int i = 0; exists && i < grid.features; ++i) {
      const Index offset = grid_offset(grid, level, row, i);
      out[offset] = static_cast<T>(static_cast<std::int64_t>(fixed.sums[offset])) *
                    fixed.unit(level * grid.features + i);
      fixed.sums[offset] = 0;
    }
  }
};

struct GridTableGradientCall {
  const GridLayout& grid;
  View out;
  ConstView coordinates;
  ConstView gradient;
  const GridScratch& scratch;

  template <class Loops>
  void run(Stream& stream) const {
    column_dot(stream, scratch.squares, gradient, gradient);
    with_grid_types<Floats>(gradient.scalar, grid, [&]<class Gradient, int Dimensions>() {
      using T = Arithmetic<Gradient>;
      const FixedPointSums<T> fixed{static_cast<std::uint64_t*>(scratch.sums.data),
                                    static_cast<const T*>(scratch.squares.data),
                                    static_cast<T>(gradient.rows)};
      Loops::template each<1>(
          stream, grid.level_count, gradient.rows,
          GridScatterFunctor<Gradient, Dimensions>{grid, fixed, coordinates, gradient});
      Loops::template each<1>(stream, grid.level_count,
                              Index{grid.levels[grid.level_count - 1].row_mask} + 1,
                              GridCollectFunctor<T>{grid, fixed, static_cast<T*>(out.data)});
    });
  }
};

}  // namespace matchstick::detail
