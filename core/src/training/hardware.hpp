#pragma once

#include "core/src/training/plan.hpp"
#include "layers/src/network.hpp"

namespace matchstick::detail {

struct Hardware {
  Device device;
  Precision precision;
  Threads threads;
};

/// Settles the device, precision, engine and threads, and records them in the plan.
Hardware choose_hardware(Plan& plan);

}  // namespace matchstick::detail
