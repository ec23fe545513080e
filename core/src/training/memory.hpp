#pragma once

// What a run needs of its device's memory, and which of its data can stay there.

#include "core/src/training/hardware.hpp"

namespace matchstick::detail {

/// What a group of so many of the plan's members needs while it trains. Throws, with the sizes, if
/// that is more than `free_bytes`.
Index group_bytes(const Plan& plan, const Hardware& hardware, Index members, Index free_bytes);

/// Those of the plan's data sets that fit in `free_bytes` of a GPU. The others stay on the host.
std::vector<Dataset*> resident_sets(Plan& plan, Device device, Index free_bytes);

}  // namespace matchstick::detail
