#pragma once

// Temperature scaling, which divides a classifier's logits by one number. The division goes into
// the last dense layer's weights, so whatever runs or exports the model is calibrated too.

#include "core/src/model/sampling.hpp"

namespace matchstick::detail {

/// Whether the outputs come from the logits of a layer that trains, and a cross-entropy loss.
bool takes_temperature(const Architecture& architecture, Task task);

/// Returns the temperature that gives the held-out rows the lowest weighted log loss, or nothing if
/// its gain could be chance.
std::optional<double> fit_temperature(std::span<const SamplePart> held_out);

void apply_temperature(NamedTensors& weights, const Architecture& architecture, double temperature);

}  // namespace matchstick::detail
