// The fused engine's limits, and its choice of form. bench/engines.cpp measures the choices.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/src/fused/plan.hpp"

namespace matchstick::detail::fused {
namespace {

/// Past this many, a narrow network takes the resident form.
constexpr int max_staged_row_tiles = 128;

/// Enough warps that each reads the trace just once, if that leaves the card nearly empty, or else
/// twice, as far as they all fit on it.
int splits_for(int row_tiles, Index jobs, const Card& card) {
  const Index reads = (row_tiles - 1) / row_tiles_at_once + 1;
  const auto room = [&](Index warps_each) { return warps_each * card.multiprocessors / jobs; };
  const Index wanted = std::max(std::min(reads, room(8)), std::min(reads / 2, room(24)));
  return std::clamp<int>(static_cast<int>(std::bit_floor<std::uint64_t>(wanted)), 2, max_warps);
}

/// Whether the resident form can hold the network.
bool is_narrow(const Shape& shape) {
  const Index hidden_layers = std::ssize(shape.layers) - 1;
  return hidden_layers >= 1 && hidden_layers <= resident_hidden_layers &&
         tiles_for(std::ranges::max(shape.widths)) <= resident_width &&
         shape.widths.back() <= tile_side;
}

/// The staged tiling with as few late stages as let it fit, if any do.
std::optional<Tiling> squeezed(const Shape& shape, Tiling tiling, const Card& card) {
  for (tiling.first_late = 2 * static_cast<int>(shape.layers.size());; --tiling.first_late) {
    if (fits(make_plan(shape, tiling), card)) return tiling;
    if (tiling.first_late <= 3) return std::nullopt;
  }
}

/// A form for so many members that they fill the card, if there are that many.
std::optional<Tiling> for_a_crowd(const Shape& shape, const Card& card, Index members) {
  const Index row_tiles = tiles_for(shape.batch_size);
  // A whole run takes as long for one member as for a card full of them.
  Tiling whole{
      .form = Form::whole, .blocks = 1, .shared_state = true, .members = card.multiprocessors};
  if (card.warp_groups && is_narrow(shape) &&
      members >= std::clamp<Index>(row_tiles, 16, card.multiprocessors * 3 / 4)) {
    whole.shared_state = fits(make_plan(shape, whole), card);
    return whole;
  }
  // A launch's row pass takes half of the card, so that another's weight pass runs beside it.
  const Index blocks = (row_tiles - 1) / crowded_row_tiles + 1;
  const Tiling crowded{
      .form = Form::crowded,
      .warps = max_warps / crowded_row_tiles,
      .members = static_cast<int>(std::max<Index>(card.multiprocessors / 2 / blocks, 1))};
  const bool fills =
      members > 1 && members * row_tiles >= Index{2} * card.multiprocessors && row_tiles > 2;
  const bool is_resident = card.warp_groups && is_narrow(shape) && row_tiles > max_staged_row_tiles;
  if (fills && !is_resident && fits(make_plan(shape, crowded), card)) return crowded;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_too_large(const Shape& shape) {
  const auto over = [](Index count, Index most, const char* what) -> std::optional<std::string> {
    if (count <= most) return std::nullopt;
    return fmt::format("it takes at most {} {}, and this run has {}", most, what, count);
  };
  Index steps = 0;
  for (const auto& boundary : shape.steps) steps += std::ssize(boundary);
  Index hidden = 0;
  for (std::size_t i = 1; i + 1 < shape.widths.size(); ++i) {
    hidden = std::max(hidden, shape.widths[i]);
  }
  for (const auto& reason :
       {over(std::ssize(shape.layers), max_layers, "dense layers"),
        over(steps, max_element_steps, "activation and dropout layers"),
        over(shape.widths.front(), 2048, "inputs"), over(hidden, 1024, "units in a hidden layer"),
        over(shape.widths.back(), Index{max_warps} * tile_side, "outputs")}) {
    if (reason) return reason;
  }
  return std::nullopt;
}

bool beats_layered(const Plan& plan, const Card& card) {
  if (plan.tiling.form != Form::streamed) return true;
  // Each block reads all the weights, where the layered engine's cost goes by the layers.
  const double blocks_in_turn = std::max(1.0, 1.0 * plan.trace_pitch / card.multiprocessors);
  return plan.packed_tiles * blocks_in_turn <=
         1800.0 * static_cast<double>(plan.shape.layers.size());
}

bool fits(const Plan& plan, const Card& card) {
  const Tiling& tiling = plan.tiling;
  if (plan.shared_tiles * tile_bytes > card.shared_bytes) return false;
  if (tiling.holds_weights()) return card.warp_groups && is_narrow(plan.shape);
  return tiles_for(plan.shape.widths.back()) <= tiling.warps &&
         (card.clusters[tiling.cluster] > 0 || tiling.form != Form::staged);
}

Tiling choose_tiling(const Shape& shape, const Card& card, Index members) {
  const int row_tiles = tiles_for(shape.batch_size);
  if (const std::optional<Tiling> tiling = for_a_crowd(shape, card, members)) return *tiling;
  if (card.warp_groups && is_narrow(shape) && row_tiles > max_staged_row_tiles) {
    const int blocks = (row_tiles - 1) / (resident_groups * resident_width) + 1;
    return {.form = Form::resident,
            .splits = max_warps,
            .blocks = std::min(blocks, card.multiprocessors)};
  }

  const Plan streamed = make_plan(shape, {});
  const int widest = tiles_for(std::ranges::max(std::span(shape.widths).subspan(1)));
  Tiling best{.warps = widest > 8 ? max_warps : 8,
              .splits = splits_for(row_tiles, members * std::ssize(streamed.jobs), card),
              .members = static_cast<int>(
                  std::clamp<Index>(2 * card.multiprocessors / row_tiles, 1, members))};
  Tiling staged = best;
  staged.form = Form::staged;
  staged.warps = tiles_for(shape.widths.back()) > 8 ? max_warps : 8;
  // The smallest cluster that leaves a block few weights, or else the largest that the card can run
  // at once. Two blocks beat one even for the smallest network. Six divide most layers unevenly.
  for (const int cluster : {1, 2, 4, 8, 6}) {
    if (members * row_tiles > card.clusters[cluster] || (cluster == 6 && best.form == Form::staged))
      continue;
    staged.cluster = cluster;
    const std::optional<Tiling> fitting = squeezed(shape, staged, card);
    if (fitting) best = *fitting;
    if (fitting && cluster > 1 && streamed.packed_tiles <= 192 * cluster) break;
  }
  return best;
}

}  // namespace matchstick::detail::fused
