#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/add.hpp"

namespace matchstick::detail::layer {

inline Value build_residual(LayerBuilder& layer) {
  const Value inner = layer.add_inner_layers(layer.input, layer.input_width());
  if (const Index width = layer.graph.widths[inner]; width != layer.input_width()) {
    reject(
        "{}: a residual block must keep its width, but its layers turn {} values into {}; "
        R"(end them in a dense layer without "units")",
        layer.place, layer.input_width(), width);
  }
  return layer.add(primitive::Add(), {layer.input, inner});
}

inline LayerType residual() {
  return {.name = "residual",
          .description = "Adds its input to what its own layers give.",
          .build = build_residual,
          .holds_layers = true};
}

}  // namespace matchstick::detail::layer
