#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/unit_range.hpp"

namespace matchstick::detail::layer {

/// Adds the options that every encoding of coordinates has.
inline std::vector<Option> with_range_options(std::vector<Option> options) {
  options.push_back(
      {.name = "low",
       .fallback = 0.0,
       .description = "The lowest input, where there are no training rows to measure it on."});
  options.push_back(
      {.name = "high",
       .fallback = 1.0,
       .description = "The highest input, where there are no training rows to measure it on."});
  return options;
}

/// Takes an encoding's inputs to [0, 1].
inline Value add_unit_range(LayerBuilder& layer) {
  const Interval range{layer.spec.number("low"), layer.spec.number("high")};
  if (range.low >= range.high)
    reject("{}.high: must be above low, which is {}", layer.place, range.low);
  return layer.add(primitive::UnitRange(layer.input_width(), range), {layer.input});
}

}  // namespace matchstick::detail::layer
