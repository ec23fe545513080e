// The fused engine's limits, and its choice of form. bench/engines.cpp measures the choices.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>

#include "kernels/src/fused/plan.hpp"

namespace matchstick::detail::fused {
namespace {

/// Enough warps that each sums four row tiles, while they all fit on the card at once.
int splits_for(int row_tiles, Index jobs, const Card& card) {
  const Index room = Index{24} * card.multiprocessors / jobs;
  const Index wanted = std::min<Index>((row_tiles + 3) / 4, room);
  return std::clamp<int>(static_cast<int>(std::bit_floor<std::uint64_t>(wanted)), 2, most_warps);
}

/// Whether the resident form can hold the network.
bool is_narrow(const Shape& shape) {
  const Index hidden_layers = std::ssize(shape.layers) - 1;
  return hidden_layers >= 1 && hidden_layers <= resident_hidden_layers &&
         tiles_for(std::ranges::max(shape.widths)) <= resident_width &&
         shape.widths.back() <= tile_side;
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
       {over(std::ssize(shape.layers), most_layers, "dense layers"),
        over(steps, most_element_steps, "activation and dropout layers"),
        over(shape.widths.front(), 2048, "inputs"), over(hidden, 1024, "units in a hidden layer"),
        over(shape.widths.back(), Index{most_warps} * tile_side, "outputs")}) {
    if (reason) return reason;
  }
  return std::nullopt;
}

bool fits(const Plan& plan, const Card& card) {
  if (plan.tiling.form == Form::resident) return card.warp_groups && is_narrow(plan.shape);
  return (card.clusters || plan.tiling.form == Form::streamed) &&
         plan.shared_tiles * tile_bytes <= card.shared_bytes;
}

Tiling choose_tiling(const Shape& shape, const Card& card) {
  const int row_tiles = tiles_for(shape.batch_size);
  if (card.warp_groups && is_narrow(shape) && row_tiles > 128) {
    const int blocks = (row_tiles - 1) / (resident_groups * resident_width) + 1;
    return {.form = Form::resident,
            .splits = most_warps,
            .blocks = std::min(blocks, card.multiprocessors)};
  }

  const Plan streamed = make_plan(shape, {});
  const int widest = tiles_for(std::ranges::max(std::span(shape.widths).subspan(1)));
  Tiling best{.warps = widest > 8 ? most_warps : 8,
              .splits = splits_for(row_tiles, std::ssize(streamed.jobs), card)};
  Tiling staged = best;
  staged.form = Form::staged;
  staged.warps = tiles_for(shape.widths.back()) > 8 ? most_warps : 8;
  for (; card.clusters && staged.cluster <= most_cluster; staged.cluster *= 2) {
    if (Index{row_tiles} * staged.cluster > card.multiprocessors) break;
    const int bytes = make_plan(shape, staged).shared_tiles * tile_bytes;
    if (bytes <= card.shared_bytes) best = staged;
    if (bytes <= 96 << 10) break;
  }
  return best;
}

}  // namespace matchstick::detail::fused
