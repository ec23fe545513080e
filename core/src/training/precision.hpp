#pragma once

#include "core/src/training/plan.hpp"
#include "kernels/internal/backend.hpp"
#include "layers/internal/network.hpp"

namespace matchstick::detail {

/// Gives the name of the precision to train in. For "auto", that is the fastest one that costs no
/// accuracy. The plan gets a note if that is a slow one, or if the one asked for is unsafe.
std::string choose_precision(Plan& plan, Device device, const DeviceInfo& info);

Precision precision_named(std::string_view name);

}  // namespace matchstick::detail
