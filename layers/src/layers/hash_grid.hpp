#pragma once

#include <bit>

#include "layers/internal/primitives/hash_grid.hpp"
#include "layers/src/layers/coordinates.hpp"

namespace matchstick::detail::layer {

inline GridLayout grid_layout(const LayerBuilder& layer) {
  constexpr std::array<std::uint32_t, GridLayout::max_dimensions> hash_primes{
      1, 2654435761, 805459861, 3674653429};
  constexpr double max_resolution =
      0x1p23;  // Past this, float32 can't place a point within a cell.
  const Spec& spec = layer.spec;
  const std::uint32_t max_rows = 1U << spec.integer("log2_size");
  GridLayout grid{static_cast<int>(layer.input_width()), static_cast<int>(spec.integer("features")),
                  static_cast<int>(spec.integer("levels"))};
  double exact_resolution = static_cast<double>(spec.integer("base_resolution"));
  for (GridLayout::Level& level : std::span(grid.levels).first(grid.level_count)) {
    if (exact_resolution > max_resolution) {
      reject(
          "{}: its finest level would have more than {:.0f} cells along an input; lower levels or "
          "growth",
          layer.place, max_resolution);
    }
    level.resolution = static_cast<std::uint32_t>(exact_resolution);
    exact_resolution *= spec.number("growth");
    const double corners = std::pow(level.resolution + 1.0, grid.dimensions);
    level.hashed = corners > max_rows;
    level.first_row = static_cast<std::uint32_t>(grid.table_rows);
    level.row_mask =
        (level.hashed ? max_rows : std::bit_ceil(static_cast<std::uint32_t>(corners))) - 1;
    grid.table_rows += level.row_mask + 1;
    std::uint32_t stride = 1;
    for (int d = 0; d < grid.dimensions; ++d, stride *= level.resolution + 1) {
      level.multipliers[d] = (level.hashed ? hash_primes[d] : stride) & level.row_mask;
    }
  }
  return grid;
}

inline Value build_hash_grid(LayerBuilder& layer) {
  if (layer.input_width() > GridLayout::max_dimensions) {
    reject(
        "{}: a hash grid takes 1 to {} inputs, but has {}; name the columns that aren't "
        "coordinates in "
        R"(data.ignore, or use "fourier")",
        layer.place, GridLayout::max_dimensions, layer.input_width());
  }
  const GridLayout grid = grid_layout(layer);
  return layer.add(primitive::HashGrid(grid), {add_unit_range(layer)}, grid.output_width());
}

inline LayerType hash_grid() {
  return {.name = "hash_grid",
          .description = "A trained multiresolution hash encoding of 1 to 4 coordinates.",
          .options = with_range_options(
              {{.name = "levels",
                .fallback = 16,
                .minimum = 1,
                .maximum = GridLayout::max_levels,
                .description = "The number of grids, from coarse to fine."},
               {.name = "features",
                .fallback = 2,
                .minimum = 1,
                .maximum = 16,
                .description = "The number of outputs of each level."},
               {.name = "log2_size",
                .fallback = 15,
                .minimum = 1,
                .maximum = 24,
                .description = "Each level's table has at most 2 to this power rows."},
               {.name = "base_resolution",
                .fallback = 16,
                .minimum = 1,
                .description = "The coarsest level's cells along each input."},
               {.name = "growth",
                .fallback = 1.5,
                .minimum = 1,
                .description = "The factor on the resolution from one level to the next."}}),
          .build = build_hash_grid,
          .takes_coordinates = true};
}

}  // namespace matchstick::detail::layer
