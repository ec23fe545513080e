#pragma once

// The losses of kernels/src/formulas/losses.hpp, as a config names them.

#include "kernels/internal/loss.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

const Catalog& loss_catalog();

/// The loss must be in the catalog.
const LossTraits& traits_of(const Spec& loss);

/// What the kernels need to know of a loss whose options are filled in.
LossFormula formula_of(const Spec& loss);

/// The output above which a label counts as on.
double decision_threshold(const Spec& loss);

}  // namespace matchstick::detail
