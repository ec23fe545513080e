#pragma once

// Estimates the device memory that training needs, and chooses which data to keep on a GPU.

#include "core/src/training/hardware.hpp"

namespace matchstick::detail {

/// Returns the bytes that a group of the plan's members needs while it trains. Throws, with the
/// sizes, if that is more than `free_bytes`.
Index group_bytes(const Plan& plan, const Hardware& hardware, Index members, Index free_bytes);

/// Returns the plan's data sets that fit in `free_bytes` of a GPU. The others stay on the host.
std::vector<Dataset*> sets_that_fit(Plan& plan, Device device, Index free_bytes);

}  // namespace matchstick::detail
