#pragma once

#include "kernels/internal/loss.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

const Catalog& loss_catalog();

/// The kernel's settings for a checked spec.
LossFormula formula_of(const Spec& loss);

/// The last layer that a loss computes as part of itself, for stability; empty if it has none.
std::string_view head_of(const Spec& loss);

/// Whether a layer's outputs lie between 0 and 1.
bool gives_probabilities(const Spec& layer);

}  // namespace matchstick::detail
