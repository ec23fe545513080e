// The fused engine's choice of tiling. bench/engines.cpp measures the choices.

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/src/cuda/fused/planning/layout.hpp"
#include "kernels/src/cuda/fused/planning/sliced_layout.hpp"

namespace matchstick::detail::fused {
namespace {

/// Chooses how many warps share a tile's gradient. Each gets one round of loads if that leaves the
/// GPU nearly empty, and otherwise two rounds, as far as all of them fit on the GPU. Very many
/// tiles go by groups.
int splits_for(int row_tiles, Index parameter_tiles, const GpuLimits& gpu) {
  if (parameter_tiles >= Index{48} * gpu.multiprocessors) return 1;
  const Index reads = divide_up(row_tiles, row_tiles_at_once);
  const auto room = [&](Index warps_each) {
    return warps_each * gpu.multiprocessors / parameter_tiles;
  };
  const Index wanted = std::max(std::min(reads, room(12)), std::min(reads / 2, room(24)));
  return std::clamp<int>(static_cast<int>(std::bit_floor<std::uint64_t>(wanted)), 2, max_warps);
}

/// A cluster takes a member of a narrow network, unless the batch is long enough to be worth a
/// second kernel.
Tiling for_narrow_network(const Network& network, const GpuLimits& gpu, Index members) {
  const Index groups = divide_up(network.batch_size, warpgroup_rows);
  Tiling tiling{.form = Form::resident, .persistent = true, .shared_budget = gpu.shared_bytes};
  for (const int cluster : {2, 4, 8}) {
    if (groups > cluster / 2 && members <= gpu.clusters[cluster]) tiling.cluster = cluster;
  }
  tiling.members = std::max(gpu.clusters[tiling.cluster], 1);
  const auto turns = [&](Index blocks) { return divide_up(groups, row_warpgroups * blocks); };
  const auto blocks = static_cast<int>(std::min<Index>(groups, gpu.multiprocessors));
  // Times count turns here. An update takes about two of them, and a second kernel half of one
  // more.
  const auto halves = [&](Index waves, Index blocks_each, int update) {
    return waves * (2 * turns(blocks_each) + update);
  };
  if (halves(divide_up(members, tiling.members), tiling.cluster, 4) <=
      halves(divide_up(members * blocks, gpu.multiprocessors), blocks, 5)) {
    return tiling;
  }
  return {.form = Form::resident, .blocks = blocks};
}

Tiling tiled(const Network& network, const GpuLimits& gpu, Index members) {
  const int row_tiles = tiles_for(network.batch_size);
  const Layout undivided = make_layout(network, {});
  const int widest = tiles_for(std::ranges::max(std::span(network.widths).subspan(1)));
  Tiling best{.members = static_cast<int>(
                  std::clamp<Index>(2 * gpu.multiprocessors / row_tiles, 1, members)),
              .warps = widest > 8 ? max_warps : 8,
              .splits = splits_for(row_tiles, members * undivided.tiled.tile_count, gpu)};
  const auto take_if_it_fits = [&](const Tiling& tiling) {
    const bool fitting = fits(make_layout(network, tiling), gpu);
    if (fitting) best = tiling;
    return fitting;
  };
  best.spills = !take_if_it_fits(best);

  if (members > 1 && members * row_tiles >= Index{2} * gpu.multiprocessors && row_tiles > 2) {
    // One launch's row pass takes half of the GPU, so that another's weight pass runs beside it.
    Tiling tall{.row_tiles = 4, .warps = 16, .splits = 1};
    tall.members = std::max(gpu.multiprocessors / 2 / divide_up(row_tiles, tall.row_tiles), 1);
    if (take_if_it_fits(tall)) return best;
    tall.spills = true;
    if (take_if_it_fits(tall)) return best;
  }
  // Take the smallest cluster that leaves each block few weights, or else the largest that the GPU
  // can run for all rows at once.
  Tiling clustered = best;
  const int enough = undivided.ops.empty() ? 192 : 96;  // The other activations take longer.
  for (const int cluster : {2, 4, 8}) {
    if (members * row_tiles > gpu.clusters[cluster]) continue;
    clustered.cluster = cluster;
    // A block of 16 warps leaves no registers for the weight pass. If that doesn't fit on the other
    // multiprocessors, 8 warps are better, as long as they have room for two stages.
    const Index free = gpu.multiprocessors - members * row_tiles * cluster;
    const bool is_crowded =
        members * undivided.tiled.tile_count * best.splits > free * 2 * max_warps;
    clustered.warps = is_crowded && 2 * divide_up(widest, cluster) <= 8 ? 8 : max_warps;
    if (take_if_it_fits(clustered) && undivided.packed_tiles <= enough * cluster) break;
  }
  return best;
}

}  // namespace

Tiling choose_tiling(const Network& network, const GpuLimits& gpu, Index members) {
  if (gpu.has_wgmma && is_narrow(network)) {
    const Tiling tiling = for_narrow_network(network, gpu, members);
    // The activations and dropouts of a small batch are quicker on the tiled form's many warps.
    const Layout layout = make_layout(network, tiling);
    const bool has_work = members * tiles_for(network.batch_size) > gpu.multiprocessors;
    if (fits(layout, gpu) && (layout.only_relu || has_work)) return tiling;
  }
  if (const std::optional<Tiling> sliced = sliced_tiling(network, gpu, members)) return *sliced;
  return tiled(network, gpu, members);
}

}  // namespace matchstick::detail::fused
