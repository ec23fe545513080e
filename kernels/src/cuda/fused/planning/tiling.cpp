// The fused engine's choice of tiling. bench/engines.cpp measures the choices.

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {
namespace {

/// A narrow network takes the resident form if its batch has more row tiles than this.
constexpr int resident_threshold = 128;

/// Chooses how many warps share a tile's gradient. Each gets one round of loads if that leaves the
/// GPU nearly empty, and otherwise two rounds, as far as all of them fit on the GPU.
int splits_for(int row_tiles, Index parameter_tiles, const GpuLimits& gpu) {
  const Index reads = divide_up(row_tiles, row_tiles_at_once);
  const auto room = [&](Index warps_each) {
    return warps_each * gpu.multiprocessors / parameter_tiles;
  };
  const Index wanted = std::max(std::min(reads, room(8)), std::min(reads / 2, room(24)));
  return std::clamp<int>(static_cast<int>(std::bit_floor<std::uint64_t>(wanted)), 2, max_warps);
}

/// Says whether the resident and persistent forms can hold the network.
bool is_narrow(const Network& network) {
  const Index hidden_layers = std::ssize(network.dense) - 1;
  return hidden_layers >= 1 && hidden_layers <= resident_hidden_layers &&
         tiles_for(std::ranges::max(network.widths)) <= resident_width &&
         network.widths.back() <= tile_side;
}

bool suits_resident_form(const Network& network, const GpuLimits& gpu) {
  return gpu.has_wgmma && is_narrow(network) && tiles_for(network.batch_size) > resident_threshold;
}

/// Defers as few stages' weights as make a tiling of the cluster form fit, if any number does.
std::optional<Tiling> with_deferred_weights(const Network& network, Tiling tiling,
                                            const GpuLimits& gpu) {
  for (tiling.first_deferred = 2 * static_cast<int>(network.dense.size());;
       --tiling.first_deferred) {
    if (fits(make_layout(network, tiling), gpu)) return tiling;
    if (tiling.first_deferred <= 3) return std::nullopt;
  }
}

/// Chooses a tiling if there are enough members to fill the GPU.
std::optional<Tiling> for_many_members(const Network& network, const GpuLimits& gpu,
                                       Index members) {
  const Index row_tiles = tiles_for(network.batch_size);
  // The persistent form takes as long for one member as for one on each multiprocessor, so it pays
  // only from a number of members that grows with the batch.
  Tiling persistent{
      .form = Form::persistent, .blocks = 1, .shared_state = true, .members = gpu.multiprocessors};
  const Index enough_members =
      std::min<Index>(std::max<Index>(row_tiles, 16), gpu.multiprocessors * 3 / 4);
  if (gpu.has_wgmma && is_narrow(network) && members > 1 && members >= enough_members) {
    persistent.shared_state = fits(make_layout(network, persistent), gpu);
    return persistent;
  }
  // One launch's row pass takes half of the GPU, so that another's weight pass runs beside it.
  const Index blocks = divide_up(row_tiles, tall_row_tiles);
  const Tiling tall{
      .form = Form::tall_l2,
      .warps = max_warps / tall_row_tiles,
      .members = static_cast<int>(std::max<Index>(gpu.multiprocessors / 2 / blocks, 1))};
  const bool fills =
      members > 1 && members * row_tiles >= Index{2} * gpu.multiprocessors && row_tiles > 2;
  if (fills && !suits_resident_form(network, gpu) && fits(make_layout(network, tall), gpu))
    return tall;
  return std::nullopt;
}

}  // namespace

bool fits(const Layout& layout, const GpuLimits& gpu) {
  const Tiling& tiling = layout.tiling;
  if (layout.shared_tiles * tile_bytes > gpu.shared_bytes) return false;
  if (tiling.keeps_gradient_in_registers()) return gpu.has_wgmma && is_narrow(layout.network);
  return tiles_for(layout.network.widths.back()) <= tiling.warps &&
         (gpu.clusters[tiling.cluster] > 0 || tiling.form != Form::cluster);
}

Tiling choose_tiling(const Network& network, const GpuLimits& gpu, Index members) {
  const int row_tiles = tiles_for(network.batch_size);
  if (const std::optional<Tiling> tiling = for_many_members(network, gpu, members)) return *tiling;
  if (suits_resident_form(network, gpu)) {
    const int blocks = divide_up(row_tiles, resident_warpgroups * resident_width);
    return {.form = Form::resident,
            .splits = max_warps,
            .blocks = std::min(blocks, gpu.multiprocessors)};
  }

  const Layout undivided = make_layout(network, {});
  const int widest = tiles_for(std::ranges::max(std::span(network.widths).subspan(1)));
  Tiling best{.warps = widest > 8 ? max_warps : 8,
              .splits = splits_for(row_tiles, members * std::ssize(undivided.parameter_tiles), gpu),
              .members = static_cast<int>(
                  std::clamp<Index>(2 * gpu.multiprocessors / row_tiles, 1, members))};
  Tiling clustered = best;
  clustered.form = Form::cluster;
  clustered.warps = tiles_for(network.widths.back()) > 8 ? max_warps : 8;
  // Take the smallest cluster that leaves each block few weights, or else the largest that the GPU
  // can run for all rows at once. Two blocks beat one even for the smallest network. Six come last,
  // because they divide most layers unevenly.
  for (const int cluster : {1, 2, 4, 8, 6}) {
    if (members * row_tiles > gpu.clusters[cluster] || (cluster == 6 && best.form == Form::cluster))
      continue;
    clustered.cluster = cluster;
    const std::optional<Tiling> fitting = with_deferred_weights(network, clustered, gpu);
    if (fitting) best = *fitting;
    if (fitting && cluster > 1 && undivided.packed_tiles <= 192 * cluster) break;
  }
  return best;
}

}  // namespace matchstick::detail::fused
