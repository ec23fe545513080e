#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/dropout.hpp"

namespace matchstick::detail::layer {

inline Value build_dropout(LayerBuilder& layer) {
  return layer.add(primitive::Dropout(layer.spec.number("rate")), {layer.input});
}

inline LayerType dropout() {
  return {.name = "dropout",
          .description = "Zeroes random values in training.",
          .options = {{.name = "rate",
                       .fallback = 0.5,
                       .minimum = 0,
                       .maximum = 1,
                       .excludes_maximum = true,
                       .description = "The share of values that are zeroed."}},
          .build = build_dropout,
          .range = [](const Spec& /*spec*/, Interval inputs) { return inputs; },
          .weight_start = nullptr,
          .shared_launch_option = "rate"};
}

}  // namespace matchstick::detail::layer
