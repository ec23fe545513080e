#pragma once

#include <matchstick/layers/layer.hpp>

#include "layers/internal/options.hpp"

namespace matchstick::detail {

/// The built-in layer types, and those registered so far.
Catalog layer_catalog();

/// Makes the layer of a checked spec.
std::unique_ptr<Layer> make_layer(const Spec& spec, Index input_width);

}  // namespace matchstick::detail
