#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/normalize.hpp"
#include "layers/internal/primitives/scale_shift.hpp"

namespace matchstick::detail::layer {

inline Value build_layer_norm(LayerBuilder& layer) {
  if (layer.input_width() < 2) {
    reject("{}: layer_norm would turn its one input into a constant; put it after a wider layer",
           layer.place);
  }
  const Value normalized =
      layer.add(primitive::Normalize(layer.spec.number("epsilon")), {layer.input});
  return layer.add(primitive::ScaleShift(layer.input_width(), 1, /*biased=*/true), {normalized});
}

inline LayerType layer_norm() {
  return {.name = "layer_norm",
          .description =
              "Standardises each row, and then scales and shifts each column by learnt amounts.",
          .options = {{.name = "epsilon",
                       .fallback = 1e-5,
                       .minimum = 1e-30,
                       .description = "What is added to a row's variance."}},
          .build = build_layer_norm};
}

}  // namespace matchstick::detail::layer
