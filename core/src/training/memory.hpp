#pragma once

// What a run needs of its device's memory, and which of its data can stay there.

#include "core/src/training/hardware.hpp"

namespace matchstick::detail {

struct MemoryPlan {
  bool streams = false;            ///< whether the training rows stay on the host
  std::vector<Dataset*> resident;  ///< the plan's data sets that go to the GPU
};

/// Throws, with the sizes, if the network and a batch don't fit in `free_bytes`.
MemoryPlan plan_memory(Plan& plan, const Hardware& hardware, Index free_bytes);

}  // namespace matchstick::detail
