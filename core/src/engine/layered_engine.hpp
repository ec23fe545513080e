#pragma once

#include "core/src/engine/factory.hpp"

namespace matchstick::detail {

/// Trains any graph on either device, one node after another. It is the other engines' reference.
extern const EngineFactory layered_engine;

}  // namespace matchstick::detail
