#pragma once

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/softmax.hpp"

namespace matchstick::detail::layer {

inline LayerType softmax() {
  return {
      .name = "softmax",
      .description = "Turns a row into probabilities that sum to 1.",
      .build = [](LayerBuilder& layer) { return layer.add(primitive::Softmax(), {layer.input}); },
      .range = [](const Spec& /*spec*/, Interval /*inputs*/) { return Interval{0, 1}; },
      .sums_to_one = true};
}

}  // namespace matchstick::detail::layer
