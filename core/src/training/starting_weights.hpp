#pragma once

// What a network's weights start from, beyond its seed.

#include "core/src/config/settings.hpp"
#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

/// The layers of a saved model as a run that starts from it takes them: none is frozen, and for
/// `new_outputs` the list ends at the layer that sets the width, which is left open.
std::vector<Spec> inherited_layers(std::vector<Spec> layers, bool new_outputs);

/// Gives the tensors of `model.weights` that the network takes, and throws if they don't fit it.
NamedTensors inherited_tensors(NamedTensors tensors, const Graph& graph, bool new_outputs);

/// Gives the tensors that come from the training rows: the ranges that an encoding scales from, and
/// the last biases of a classifier.
NamedTensors measured_tensors(const Architecture& architecture, const Preprocessor& preprocessor,
                              const Dataset& train);

}  // namespace matchstick::detail
