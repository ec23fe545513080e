#pragma once

#include "core/src/engine/factory.hpp"

namespace matchstick::detail {

/// Trains any graph of built-in layers on the CPU. Its threads meet two to four times in a step,
/// and its results don't depend on their number.
extern const EngineFactory fused_cpu_engine;

}  // namespace matchstick::detail
