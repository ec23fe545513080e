#pragma once

// What the runner knows of each form's kernels, which are compiled in the form's own folder.

#include <matchstick/kernels/detail/launch.cuh>
#include <span>
#include <vector>

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {

using Kernel = void (*)(StepArguments);

struct Launch {
  Kernel kernel;
  Geometry geometry;
  StepArguments step;
};

/// Says whether a step's first kernel may start while the previous kernel runs. It gathers its rows
/// before it waits, so it can't if that kernel stores the chunk's source or the inputs.
inline bool may_gather_early(const Layout& layout, const StepArguments& step) {
  return step.index > 0 && !layout.network.planar_inputs;
}

/// Picks from a form's four kernels, which are the general one and the one for ReLUs alone, each in
/// bf16 and then fp16.
inline Kernel kernel_for(const Layout& layout, std::span<const Kernel> four) {
  return four[(layout.only_relu ? 2 : 0) + (layout.network.fp16 ? 1 : 0)];
}

// Each form lists the kernels that may need all of a block's shared memory, and returns the
// launches that train on the `step.rows_left` rows of `step`.

std::span<const Kernel> tiled_kernels();
std::vector<Launch> tiled_launches(const Layout& layout, StepArguments step, unsigned members);
/// Returns the launch that makes the tiled form's packed weights from the parameters.
Launch packing_launch(const StepArguments& step, unsigned members);

std::span<const Kernel> resident_kernels();
std::vector<Launch> resident_launches(const Layout& layout, StepArguments step, unsigned members);

std::span<const Kernel> sliced_kernels();
std::vector<Launch> sliced_launches(const Layout& layout, StepArguments step, unsigned members);

}  // namespace matchstick::detail::fused
