#include "kernels/src/cuda/fused/planning/sliced_layout.hpp"

#include <algorithm>

namespace matchstick::detail::fused {
namespace {

/// One bit gives the derivative of these layers, and blocks send each other only that bit.
bool is_relu_with_optional_dropout(std::vector<InnerLayer> layers) {
  if (!layers.empty() && std::holds_alternative<Dropout>(layers.back())) layers.pop_back();
  return is_single_relu(layers);
}

}  // namespace

bool can_slice(const Network& network, int cluster) {
  const std::vector<Index>& widths = network.widths;
  return (cluster == 2 || cluster == max_slices) && network.dense.size() == 3 &&
         widths[0] <= slice_side && std::max(widths[1], widths[2]) <= Index{cluster} * slice_side &&
         widths[3] <= tile_side && network.batch_size <= Index{max_slices} * slice_side &&
         !network.planar_inputs && is_plain_chain(network) && network.inner[0].empty() &&
         is_relu_with_optional_dropout(network.inner[1]) &&
         is_relu_with_optional_dropout(network.inner[2]);
}

std::optional<Tiling> sliced_tiling(const Network& network, const GpuLimits& gpu, Index members) {
  const int cluster = can_slice(network, 2) ? 2 : max_slices;
  // With two waves in a launch, concurrent launches fill each other's last wave.
  const Tiling tiling{
      .form = Form::sliced, .cluster = cluster, .members = 2 * gpu.clusters[cluster]};
  if (!fits(make_layout(network, tiling), gpu)) return std::nullopt;
  // A sliced step takes as long for one member as for a full GPU, and as long for padding as for
  // real units.
  const bool fills_gpu = 3 * members >= gpu.multiprocessors / cluster * 2;
  const bool fills_slices =
      2 * std::min(network.widths[1], network.widths[2]) > Index{cluster} * slice_side;
  return fills_gpu && fills_slices ? std::optional(tiling) : std::nullopt;
}

void lay_out_sliced(Layout& layout) {
  const Network& network = layout.network;
  if (!can_slice(network, layout.tiling.cluster)) return;
  int operations = 0;
  const auto next_layer = [&](int i) {
    const DenseLayer& dense = network.dense[i];
    const Span elementwise{operations, static_cast<int>(network.inner[i + 1].size())};
    operations += elementwise.count;
    return SlicedLayer{.inputs = static_cast<int>(network.widths[i]),
                       .outputs = static_cast<int>(network.widths[i + 1]),
                       .weights = static_cast<int>(dense.weights),
                       .pitch = static_cast<int>(dense.pitch),
                       .biases = static_cast<int>(dense.biases),
                       .elementwise = elementwise};
  };
  layout.sliced = {next_layer(0), next_layer(1), next_layer(2)};
  layout.only_relu = operations == 2 && !network.softmax;
  layout.shared_bytes = SlicedMemory::end;
  layout.workspace_tiles = Index{layout.tiling.cluster} * sliced_state_tiles;
  layout.loss_slots = network.batch_size;
}

}  // namespace matchstick::detail::fused
