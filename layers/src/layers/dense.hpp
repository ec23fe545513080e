#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/linear.hpp"

namespace matchstick::detail::layer {

inline Value build_dense(LayerBuilder& layer) {
  Spec& spec = layer.spec;
  if (layer.wanted_width) spec.options.try_emplace("units", *layer.wanted_width);
  if (!spec.has("units")) {
    reject("{}.units: is missing; only the last dense layer takes its units from the targets",
           layer.place);
  }
  spec.options.try_emplace("init_gain", layer.weight_start.gain);
  const Index units = spec.integer("units");
  return layer.add(primitive::Linear(layer.input_width(), units,
                                     {spec.number("init_gain"), layer.weight_start.bias_bound}),
                   {layer.input}, units);
}

inline LayerType dense() {
  return {
      .name = "dense",
      .description = "Multiplies by a matrix of weights, and adds biases.",
      .options = {{.name = "units",
                   .fallback = 1,
                   .minimum = 1,
                   .maximum = 1 << 24,
                   .optional = true,
                   .description =
                       "The number of outputs. The last dense layer takes it from the targets."},
                  {.name = "init_gain",
                   .fallback = 1.0,
                   .minimum = 0,
                   .optional = true,
                   .description = "Weights start uniform within gain * sqrt(3 / inputs) of 0. The "
                                  "default suits the next layer."}},
      .build = build_dense,
      .sets_width = true};
}

}  // namespace matchstick::detail::layer
