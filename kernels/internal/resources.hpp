#pragma once

// How many cores and how much memory this process may use. A container or a batch job usually
// allows less than the machine has.

#include <filesystem>
#include <limits>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

/// The value of a limit that is not set.
inline constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The number of cores in the calling thread's affinity mask, or the CPU quota if that is smaller.
/// This is the default number of threads everywhere.
int available_cores();

// The functions below read /proc and /sys under `root`, which only tests change.

/// The smallest CPU quota of this process's cgroup and those above it, rounded up to whole cores.
Index cpu_quota(const std::filesystem::path& root = "/");

/// The bytes that the process can still map under `ulimit -v` and `ulimit -d`.
Index available_address_space(const std::filesystem::path& root = "/");

/// The bytes that the process can still allocate without swapping or passing any of its limits.
/// Cached files count as free, because the kernel drops them when memory is short.
Index available_memory(const std::filesystem::path& root = "/");

}  // namespace matchstick::detail
