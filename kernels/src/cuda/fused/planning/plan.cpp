// The fused engine's limits, and the plan that the rest of the project sees.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {
namespace {

/// Says why no GPU can run the network, if that is so.
std::optional<std::string> why_too_large(const Network& network) {
  const auto over = [](Index count, Index most, const char* what) -> std::optional<std::string> {
    if (count <= most) return std::nullopt;
    return fmt::format("it takes at most {} {}, and this network has {}", most, what, count);
  };
  Index elementwise = 0;
  Index norms = 0;
  for (const std::vector<InnerLayer>& layers : network.inner) {
    elementwise += std::ranges::count_if(layers, is_elementwise);
    for (const InnerLayer& layer : layers) norms += Index{std::holds_alternative<LayerNorm>(layer)};
  }
  Index hidden = 0;
  for (std::size_t i = 1; i + 1 < network.widths.size(); ++i) {
    hidden = std::max(hidden, network.widths[i]);
  }
  for (const auto& reason :
       {over(std::ssize(network.dense), max_layers, "dense layers"),
        over(elementwise, max_elementwise_ops, "activation and dropout layers"),
        over(norms, max_layer_norms, "layer norms"), over(network.widths.front(), 2048, "inputs"),
        over(hidden, 1024, "units in a hidden layer"),
        over(network.widths.back(), max_outputs, "outputs")}) {
    if (reason) return reason;
  }
  return std::nullopt;
}

bool beats_layered(const Layout& layout, const GpuLimits& gpu) {
  if (layout.tiling.form != Form::tiled || layout.tiling.row_tiles > 1) return true;
  // Each cluster reads all the weights, whereas the layered engine's time grows with the stages.
  // The limit is where the two meet in bench/engines.cpp.
  constexpr double most_tiles_in_stage = 1200;
  const double waves = std::max(1.0, 1.0 * layout.tiled.saved_pitch / gpu.multiprocessors);
  return layout.packed_tiles * waves / layout.tiling.cluster <=
         most_tiles_in_stage * layout.tiled.stage_count;
}

}  // namespace

Plan plan_of(Layout layout, const GpuLimits& gpu) {
  return {.members = layout.tiling.members,
          .member_bytes = (layout.workspace_tiles + layout.packed_tiles) * tile_bytes,
          .loss_slots = layout.loss_slots,
          .beats_layered = beats_layered(layout, gpu),
          .layout = std::make_shared<const Layout>(std::move(layout))};
}

std::variant<Plan, std::string> make_plan(const Network& network, Device device, Index members) {
  if (const std::optional<std::string> reason = why_too_large(network)) return *reason;
  if (!device.is_cuda()) return "it needs a GPU of sm_80 or later, and this is cpu";
  const std::optional<GpuLimits> gpu = kernels->limits_of(device);
  if (!gpu) {
    return fmt::format(
        "it needs a GPU of sm_80 or later, and {} or this build's code for it is older",
        device.name());
  }
  Layout layout = make_layout(network, choose_tiling(network, *gpu, members));
  if (!fits(layout, *gpu)) return "the layers are too wide for this GPU's shared memory";
  return plan_of(std::move(layout), *gpu);
}

std::unique_ptr<ChunkRunner> make_runner(Stream& stream, const Plan& plan,
                                         const RunnerInputs& inputs) {
  return kernels->make_runner(stream, plan.layout, inputs);
}

}  // namespace matchstick::detail::fused
