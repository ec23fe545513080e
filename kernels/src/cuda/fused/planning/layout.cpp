#include "kernels/src/cuda/fused/planning/layout.hpp"

#include <algorithm>
#include <bit>

#include "kernels/src/cuda/fused/planning/sliced_layout.hpp"

namespace matchstick::detail::fused {

bool is_elementwise(const InnerLayer& layer) {
  return std::holds_alternative<Activation>(layer) || std::holds_alternative<Dropout>(layer);
}

bool is_plain_chain(const Network& network) {
  return std::ranges::all_of(network.inner, [](const auto& layers) {
    return std::ranges::all_of(layers, is_elementwise);
  });
}

bool is_single_relu(const std::vector<InnerLayer>& layers) {
  const auto* only = layers.size() == 1 ? std::get_if<Activation>(layers.data()) : nullptr;
  return only != nullptr && only->formula == activation_formula<activation::Relu>;
}

bool is_narrow(const Network& network) {
  const Index hidden_layers = std::ssize(network.dense) - 1;
  return hidden_layers >= 1 && hidden_layers <= resident_hidden_layers &&
         tiles_for(std::ranges::max(network.widths)) <= resident_width &&
         network.widths.back() <= tile_side && is_plain_chain(network) &&
         (!network.planar_inputs || network.inner[0].empty());
}

void write_elementwise_ops(const Network& network, ElementwiseOp* next) {
  for (const std::vector<InnerLayer>& layers : network.inner) {
    for (const InnerLayer& layer : layers) {
      if (const auto* activation = std::get_if<Activation>(&layer)) {
        *next++ = {activation->formula.index, static_cast<float>(activation->formula.setting)};
      } else if (const auto* dropout = std::get_if<Dropout>(&layer)) {
        *next++ = {.sequence = dropout->sequence, .mask = DropoutMask<float>(dropout->rate)};
      }
    }
  }
}

Layout make_layout(const Network& network, const Tiling& tiling) {
  Layout layout{network, tiling};
  if (tiling.form == Form::tiled) {
    lay_out_tiled(layout);
  } else if (tiling.form == Form::sliced) {
    lay_out_sliced(layout);
  } else {
    lay_out_resident(layout);
  }
  return layout;
}

bool fits(const Layout& layout, const GpuLimits& gpu) {
  const Tiling& tiling = layout.tiling;
  if (layout.shared_bytes > gpu.shared_bytes) return false;
  if (tiling.cluster > 1 && gpu.clusters[tiling.cluster] == 0) return false;
  if (tiling.form == Form::sliced)
    return gpu.has_wgmma && can_slice(layout.network, tiling.cluster);
  if (tiling.form == Form::resident) {
    return gpu.has_wgmma && is_narrow(layout.network) &&
           std::has_single_bit(static_cast<unsigned>(tiling.cluster));
  }
  // A layer norm needs whole rows, and a block can't send what it keeps in global memory.
  return tiling.cluster == 1 || (!tiling.spills && is_plain_chain(layout.network));
}

}  // namespace matchstick::detail::fused
