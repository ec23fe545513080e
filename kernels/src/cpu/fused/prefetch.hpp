#pragma once

// The processor doesn't foresee short runs of memory, and a line that another core has just used
// takes about 100 ns to arrive. So the kernels ask for their next operands while they compute.

#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

/// Brings a line into the L2 cache.
MATCHSTICK_HD void prefetch_to_read(const void* line) { __builtin_prefetch(line, 0, 2); }

/// Also takes the line away from the other cores. Stores would wait for that one after another.
MATCHSTICK_HD void prefetch_to_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(line));  // Compilers emit this only under -mprfchw.
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace matchstick::detail
