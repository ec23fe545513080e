#pragma once

#include <matchstick/kernels/device.hpp>
#include <matchstick/layers/spec.hpp>

namespace matchstick {

struct GradientCheckOptions {
  Device device = {};
  double tolerance = 1e-5;  ///< The largest relative error that passes.
  Index samples = 48;       ///< The most values that are checked in each tensor.
  std::uint64_t seed = 0;
};

/// The result for one layer alone, or for the whole network with its loss.
struct GradientCheck {
  std::string name;
  double worst_error = 0;
  std::string worst_place;  ///< For example, "weight[3, 5]" or "input[0, 2]".
  Index checked = 0;
  Index kinks = 0;  ///< The values that were left out because they sit exactly on a kink.
  bool passed = false;
};

struct GradientReport {
  std::vector<GradientCheck> checks;  ///< Each layer's check, and then the whole network's.
  bool passed = false;
};

/// Compares the gradients of parameters and inputs with central differences, in float64, on random
/// data. Every dense layer needs its `units`.
GradientReport check_gradients(const std::vector<Spec>& layers, const Spec& loss, Index input_width,
                               const GradientCheckOptions& options = {});

}  // namespace matchstick
