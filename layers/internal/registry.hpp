#pragma once

#include "layers/internal/layer_type.hpp"

namespace matchstick::detail {

/// The built-in layer types, and those that have been registered so far.
Catalog layer_catalog();

/// Throws if a layer type already has the name.
void register_layer_type(const LayerType& type);

/// The spec's type must be in the catalog.
const LayerType& type_of(const Spec& layer);

bool is_frozen(const Spec& layer);

/// The values that a list of layers can predict.
Interval output_range(std::span<const Spec> layers);

/// Whether a layer's outputs lie between 0 and 1, whatever its inputs are.
bool gives_probabilities(const Spec& layer);

}  // namespace matchstick::detail
