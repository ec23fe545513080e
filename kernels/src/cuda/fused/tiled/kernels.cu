// Compiles the tiled form's kernels, and says how a step launches them.

#include "kernels/src/cuda/fused/forms.cuh"
#include "kernels/src/cuda/fused/tiled/grouped_weight_pass.cuh"
#include "kernels/src/cuda/fused/tiled/row_pass.cuh"

namespace matchstick::detail::fused {
namespace {

Launch row_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  const Kernel for_relu = step.fp16 ? row_pass<Variant::relu_fp16> : row_pass<Variant::relu_bf16>;
  // A gather that spills writes to the workspace, which the previous kernel still reads.
  return {layout.only_relu ? for_relu : tiled_kernels()[tiling.row_tiles / 2],
          {.grid = dim3(step.blocks, members),
           .block = dim3(tiling.warps * lanes),
           .shared_bytes = static_cast<unsigned>(layout.shared_bytes),
           .cluster = static_cast<unsigned>(tiling.cluster),
           .starts_early = may_gather_early(layout, step) && !tiling.spills},
          step};
}

Launch weight_launch(const Layout& layout, const StepArguments& step, unsigned members) {
  const int splits = layout.tiling.splits;
  if (splits == 1) {
    return {grouped_weight_pass,
            {.grid = dim3(layout.groups.size(), members),
             .block = max_warps * lanes,
             .shared_bytes = TileGroup::max_columns * sizeof(SharedColumn)},
            step};
  }
  const unsigned warps = splits * tiles_in_weight_block(splits);
  return {step.fp16 ? weight_pass<true> : weight_pass<false>,
          {.grid = dim3(divide_up(step.tiled.tile_count * splits, warps), members),
           .block = warps * lanes,
           .shared_bytes = warps * 2 * tile_bytes},
          step};
}

}  // namespace

std::span<const Kernel> tiled_kernels() {
  static const Kernel all[] = {row_pass<Variant::general, 1>, row_pass<Variant::general, 2>,
                               row_pass<Variant::general, 4>, row_pass<Variant::relu_bf16>,
                               row_pass<Variant::relu_fp16>,  grouped_weight_pass};
  return all;
}

std::vector<Launch> tiled_launches(const Layout& layout, StepArguments step, unsigned members) {
  step.blocks = divide_up(tiles_for(step.rows), layout.tiling.row_tiles) * layout.tiling.cluster;
  return {row_launch(layout, step, members), weight_launch(layout, step, members)};
}

Launch packing_launch(const StepArguments& step, unsigned members) {
  return {pack_kernel, {dim3(step.tiled.tile_count, members), 2 * lanes}, step};
}

}  // namespace matchstick::detail::fused
