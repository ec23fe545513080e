#pragma once

#include "layers/internal/primitives/fourier.hpp"
#include "layers/src/layers/coordinates.hpp"

namespace matchstick::detail::layer {

inline Value build_fourier(LayerBuilder& layer) {
  const Index frequencies = layer.spec.integer("frequencies");
  const Index width = 2 * frequencies * layer.input_width();
  if (width > 1 << 24)
    reject("{}: would have {} outputs; give it fewer inputs or frequencies", layer.place, width);
  return layer.add(primitive::Fourier(frequencies), {add_unit_range(layer)}, width);
}

inline LayerType fourier() {
  return {
      .name = "fourier",
      .description = "Sines and cosines of each input, at doubling frequencies.",
      .options = with_range_options({{.name = "frequencies",
                                      .fallback = 10,
                                      .minimum = 1,
                                      .maximum = 20,
                                      .description = "The number of frequencies. The lowest has "
                                                     "half a period over the input's range."}}),
      .build = build_fourier,
      .range = [](const Spec& /*spec*/, Interval /*inputs*/) { return Interval{-1, 1}; },
      .takes_coordinates = true};
}

}  // namespace matchstick::detail::layer
