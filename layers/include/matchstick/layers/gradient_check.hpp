#pragma once

#include <matchstick/kernels/device.hpp>
#include <matchstick/layers/spec.hpp>

namespace matchstick {

struct GradientCheckOptions {
  Device device = {};
  double tolerance = 1e-5;  ///< of the relative error
  Index samples = 48;       ///< values checked in each tensor; smaller tensors are checked whole
  std::uint64_t seed = 0;
};

/// The result for one layer alone, or for the whole network with its loss.
struct GradientCheck {
  std::string name;
  double worst_error = 0;
  std::string worst_place;  ///< such as "weight[3, 5]" or "input[0, 2]"
  Index checked = 0;
  Index kinks = 0;  ///< values left out because the function has a corner exactly there
  bool passed = false;
};

struct GradientReport {
  std::vector<GradientCheck> checks;  ///< one for each layer, then one for the whole network
  bool passed = false;
};

/// Compares the gradients of parameters and inputs with central differences, in float64, on random
/// data. Every dense layer needs its `units`.
GradientReport check_gradients(const std::vector<Spec>& layers, const Spec& loss, Index input_width,
                               const GradientCheckOptions& options = {});

}  // namespace matchstick
