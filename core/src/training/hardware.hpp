#pragma once

#include "core/src/training/plan.hpp"
#include "kernels/src/fused/plan.hpp"
#include "layers/src/network.hpp"

namespace matchstick::detail {

struct Hardware {
  Device device;
  Precision precision = Precision::full;
  Threads threads;
  Index batch_size = 1;              ///< no more than the training rows
  std::optional<fused::Plan> fused;  ///< nothing for the layered engine
};

/// Settles the device, precision, engine and threads, and records them in the plan.
Hardware choose_hardware(Plan& plan);

/// Whether `engine: auto` prefers the fused engine for this plan of it.
bool fused_is_faster(const fused::Plan& plan);

}  // namespace matchstick::detail
