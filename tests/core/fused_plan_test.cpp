// The fused engine's layouts and choices, which need no GPU.

#include <ranges>
#include <set>
#include <span>

#include "tests/core/random_networks.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using namespace detail;
using namespace detail::fused;
using detail::fused::Task;

/// Calls `check` for each tiling of many networks.
template <class Check>
void for_many_layouts(const Check& check) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const RandomNetwork network(seed);
    for (const Layout& layout : network.layouts(hopper)) {
      SCOPED_TRACE(network.description + ", cluster " + std::to_string(layout.tiling.cluster));
      check(network, layout);
    }
  }
}

template <class Check>
void for_many_tiled_layouts(const Check& check) {
  for_many_layouts([&](const RandomNetwork& /*network*/, const Layout& layout) {
    if (layout.tiling.form == Form::tiled) check(layout);
  });
}

std::span<const Task> tasks_of(const Layout& layout, int rank) {
  const std::size_t count = layout.tasks.size() / layout.tiling.cluster;
  return std::span(layout.tasks).subspan(rank * count, count);
}

/// Calls `visit(stage, task, i)` for the i-th output tile of each warp of a block's stage.
template <class Visit>
void each_output(const Layout& layout, int rank, int s, const Visit& visit) {
  const int index = rank * layout.tiled.stage_count + s;
  for (const Task& task : tasks_of(layout, rank)) {
    if (task.stage != s || (task.flags & Task::by_rows) != 0) continue;
    for (int i = 0; i < task.tiles; ++i) visit(layout.stages[index], task, i);
  }
}

std::span<const TileOp> ops_of(const Layout& layout, const Stage& stage) {
  return std::span(layout.ops).subspan(stage.span.first, stage.span.count);
}

Layout chosen(const std::vector<Index>& widths, Index batch_size, const GpuLimits& gpu,
              Index members = 1) {
  const fused::Network shape = RandomNetwork(3, widths, batch_size).shape;
  return make_layout(shape, choose_tiling(shape, gpu, members));
}

/// Sets each parameter to 1, leaves the padding 0, and returns the flat buffer.
float* mark_parameters(Parameters& parameters) {
  Stream host;
  for (std::size_t layer = 0; layer < parameters.graph().nodes.size(); ++layer) {
    for (const View& view : parameters.views(layer, parameters.flat())) ops::fill(host, view, 1);
  }
  return static_cast<float*>(parameters.flat().data);
}

TEST(FusedPlan, ALaneHoldsFourAdjacentFeatures) {
  for (int t = 0; t < 4; ++t) {
    int feature = 4 * t;
    for (const int position : {2 * t, 2 * t + 1, 2 * t + 8, 2 * t + 9}) {
      EXPECT_EQ(feature_at(position), feature);
      EXPECT_EQ(position_of(feature++), position);
    }
  }
}

TEST(FusedPlan, TilesCoverEachParameterOnceAndNoPadding) {
  for_many_layouts([](const RandomNetwork& network, const Layout& layout) {
    if (layout.tiling.cluster > 1 || layout.tiling.row_tiles > 1)
      return;  // They change nothing here.
    Parameters parameters(network.architecture, {}, Scalar::float32, Parameters::gpu_padding);
    auto* flat = mark_parameters(parameters);
    std::set<int> copies;
    for (const ParameterTile& tile : layout.parameter_tiles) {
      EXPECT_EQ(tile.offset % 4 + tile.pitch % 4, 0);
      for (int row = 0; row < (tile.pitch == 0 ? 1 : tile.rows); ++row) {
        for (int i = 0; i < tile.columns; ++i) flat[tile.offset + row * tile.pitch + i] -= 1;
      }
      if (tile.backward >= 0) copies.insert(tile.backward);
      copies.insert(tile.forward);
    }
    for (const ParameterVector& vector : layout.vectors) {
      for (int i = 0; i < vector.filled; ++i) flat[vector.offset + i] -= 1;
    }
    EXPECT_EQ(std::count(flat, flat + parameters.flat().size(), 0), parameters.flat().size());
    if (layout.tiling.form != Form::tiled) return;
    EXPECT_EQ(copies.size(), layout.packed_tiles);
    EXPECT_EQ(copies.lower_bound(layout.packed_tiles), copies.end());
  });
}

TEST(FusedPlan, ASlicedClusterOwnsEachParameterOnceAndNoPadding) {
  for (const auto& [widths, cluster] : {std::pair<std::vector<Index>, int>{{54, 256, 256, 7}, 4},
                                        {{5, 130, 70, 1}, 4},
                                        {{64, 17, 128, 16}, 2}}) {
    const RandomNetwork network(3, widths, 100);
    const Layout layout = make_layout(network.shape, {.form = Form::sliced, .cluster = cluster});
    ASSERT_TRUE(fits(layout, hopper));
    Parameters parameters(network.architecture, {}, Scalar::float32, Parameters::gpu_padding);
    auto* flat = mark_parameters(parameters);
    for (int thread = 0; thread < cluster * sliced_threads; ++thread) {
      const int warp = thread % sliced_threads / lanes;
      const SlicedWarp at{thread / sliced_threads, warp / slice_tiles, warp % slice_tiles};
      const bool has_copy = at.extra() == Extra::last_biases && at.slice > 0;
      for (int half = 0; half < 2 * (has_copy ? extra_tile : owned_tiles); ++half) {
        const FourParameters vector = layout.sliced.owned(at, half / 2, thread % lanes, half % 2);
        for (int i = 0; i < std::min(vector.filled, 4); ++i) flat[vector.offset + i] -= 1;
      }
    }
    EXPECT_EQ(std::count(flat, flat + parameters.flat().size(), 0), parameters.flat().size());
  }
}

TEST(FusedPlan, GroupsHoldEachTileWithItsColumns) {
  for_many_layouts([](const RandomNetwork&, const Layout& layout) {
    if (layout.tiling.form != Form::tiled || layout.tiling.splits > 1) return;
    std::size_t count = 0;
    for (const TileGroup& group : layout.groups) {
      for (const ParameterTile& tile : group.parameter_tiles) {
        if (tile.rows == 0) continue;
        const ParameterTile& original = layout.parameter_tiles.at(count++);
        EXPECT_EQ(std::tuple(tile.offset, group.columns[tile.left], group.columns[tile.right]),
                  std::tuple(original.offset, original.left, original.right));
      }
    }
    EXPECT_EQ(count, layout.parameter_tiles.size());
  });
}

TEST(FusedPlan, EachColumnThatATileReadsIsSavedOnce) {
  for_many_tiled_layouts([](const Layout& layout) {
    std::multiset<int> saved{ones_column};
    for (const Stage& stage : layout.stages) {
      if (stage.kind == Stage::Kind::product || stage.saved < 0) continue;
      const Span tiles =
          stage.kind == Stage::Kind::loss ? Span{0, tiles_for(stage.width)} : stage.span;
      for (int i = 0; i < tiles.count; ++i) saved.insert(stage.saved + tiles.first + i);
    }
    const auto save = [&](const Stage& stage, const Task& task, int i) {
      if ((task.flags & Task::partial) != 0) return;
      const int later = (task.flags & Task::fans_out) != 0 ? i : i * layout.tiling.warps;
      if ((task.flags & Task::saves) != 0) saved.insert(task.saved + later);
      for (const TileOp& op : ops_of(layout, stage)) {
        const int column = op.span.count + task.tile + later;
        if (op.kind == TileOp::Kind::scale_shift_backward)
          saved.insert({column, column + tiles_for(stage.width)});
      }
    };
    for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
      for (int s = 0; s < layout.tiled.stage_count; ++s) each_output(layout, rank, s, save);
    }
    std::set<int> read;
    for (const ParameterTile& tile : layout.parameter_tiles) read.insert({tile.left, tile.right});
    EXPECT_TRUE(std::ranges::equal(saved, read));
    EXPECT_LT(Index{*read.rbegin()} * layout.tiled.saved_pitch, layout.workspace_tiles);
    EXPECT_GE(layout.tiled.saved_pitch * tile_side, layout.network.batch_size);
  });
}

// One tile too many or too few would hang the GPU.
TEST(FusedPlan, EachStageExpectsExactlyTheTilesThatArrive) {
  for_many_tiled_layouts([](const Layout& layout) {
    const int stages = layout.tiled.stage_count;
    for (int s = 0; s < stages; ++s) {
      int sent = 0;
      for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
        if (const Stage& gather = layout.stages[rank * stages + s]; s == 0 && gather.sends)
          sent += gather.span.count;
        each_output(layout, rank, s, [&](const Stage& stage, const Task& task, int /*i*/) {
          if ((task.flags & Task::partial) != 0) return;
          sent += int{(task.flags & Task::sends) != 0};
          sent += static_cast<int>(std::ranges::count_if(ops_of(layout, stage), &TileOp::sends));
        });
      }
      for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
        EXPECT_EQ(layout.stages[rank * stages + s].received_tiles, sent * layout.tiling.row_tiles);
      }
    }
  });
}

// A warp takes its tasks in turn, so the table must list the stages in their order.
TEST(FusedPlan, EachBarrierOpensWithTheLastArrivalThatItGets) {
  for_many_tiled_layouts([](const Layout& layout) {
    const int count = layout.tiled.stage_count;
    for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
      const auto first = layout.stages.begin() + Index{rank} * count;
      std::vector<Stage> missing(first, first + count);
      missing[0].arrivals = 0;  // The gather comes before all tasks.
      for (const Stage& stage : missing | std::views::drop(1)) EXPECT_GT(stage.arrivals, 0);
      for (const Task& task : tasks_of(layout, rank)) {
        if (task.tiles == 0) continue;
        const int s = std::max(task.stage, 1);
        EXPECT_EQ(missing[s - 1].arrivals, 0);
        const bool is_term = (~task.flags & (Task::partial | Task::reduces)) == 0;
        (is_term ? missing[s].term_arrivals : missing[s].arrivals) -=
            (task.flags & (Task::by_rows | Task::fans_out)) != 0 ? 1 : task.tiles;
      }
      for (const Stage& stage : missing)
        EXPECT_EQ(std::pair(stage.arrivals, stage.term_arrivals), std::pair(0, 0));
    }
  });
}

TEST(FusedPlan, TheFormSuitsTheNetworkTheBatchAndTheCard) {
  const Tiling tiny = chosen({16, 64, 64, 4}, 256, hopper).tiling;
  EXPECT_TRUE(tiny.form == Form::resident && tiny.persistent && tiny.cluster == 4);
  EXPECT_EQ(chosen({54, 256, 256, 7}, 256, hopper).tiling.cluster, 4);
  EXPECT_EQ(chosen({784, 256, 128, 10}, 128, hopper).tiling.cluster, 8);
  EXPECT_EQ(chosen({784, 256, 128, 10}, 128, hopper).tiling.warps, 16);
  EXPECT_EQ(chosen({1000, 256, 256, 256, 2}, 256, hopper).tiling.warps, 8);
  EXPECT_EQ(chosen({512, 512, 512, 10}, 256, hopper).tiling.warps, 16);
  // The card can't run sixteen clusters of eight.
  EXPECT_EQ(chosen({1000, 256, 256, 256, 2}, 256, hopper).tiling.cluster, 4);
  const Tiling field = chosen({32, 64, 64, 64, 64, 3}, 262'144, hopper).tiling;
  EXPECT_TRUE(field.form == Form::resident && !field.persistent);
  EXPECT_EQ(chosen({32, 64, 65, 3}, 262'144, hopper).tiling.form, Form::tiled);
  for (const Index batch_size : {1, 256, 262'144}) {
    EXPECT_EQ(chosen({16, 64, 64, 4}, batch_size, ampere).tiling.form, Form::tiled);
  }
  EXPECT_TRUE(fits(chosen({2048, 512, 512, 512, 512, 512, 512, 512, 256}, 64, ampere), ampere));
}

TEST(FusedPlan, AndTheNumberOfMembers) {
  const Layout narrow = chosen({16, 64, 64, 4}, 256, hopper, 128);
  EXPECT_TRUE(narrow.resident.shared_state && narrow.tiling.members >= 128);
  EXPECT_FALSE(chosen({64, 64, 64, 64, 64, 4}, 256, hopper, 128).resident.shared_state);
  const Tiling sliced = chosen({54, 256, 256, 7}, 256, hopper, 128).tiling;
  EXPECT_TRUE(sliced.form == Form::sliced && sliced.cluster == 4);
  EXPECT_EQ(chosen({54, 128, 128, 7}, 256, hopper, 128).tiling.cluster, 2);
  EXPECT_EQ(chosen({54, 256, 256, 7}, 256, hopper, 8).tiling.form, Form::tiled);
  EXPECT_EQ(chosen({54, 130, 130, 7}, 256, hopper, 128).tiling.form, Form::tiled);
  EXPECT_EQ(chosen({54, 256, 256, 7}, 256, ampere, 128).tiling.form, Form::tiled);
  const Tiling wide = chosen({54, 256, 256, 256, 7}, 256, hopper, 128).tiling;
  EXPECT_TRUE(wide.row_tiles == 4 && wide.members < 128);
  for (unsigned seed = 0; seed < 30; ++seed) {
    const fused::Network shape = RandomNetwork(seed).shape;
    for (const Index members : {2, 5, 128}) {
      for (const GpuLimits& gpu : {hopper, ampere}) {
        EXPECT_TRUE(fits(make_layout(shape, choose_tiling(shape, gpu, members)), gpu)) << seed;
      }
    }
  }
}

// The smallest GPUs and MIG slices have only a few multiprocessors.
TEST(FusedPlan, AGpuOfAnySizeGetsATilingThatItCanRun) {
  for (const std::vector<Index>& widths : {std::vector<Index>{16, 64, 4}, {54, 128, 80, 7}}) {
    for (const Index batch_size : {1, 256, 4096}) {
      const fused::Network network = RandomNetwork(3, widths, batch_size).shape;
      for (const int count : {1, 2, 4, 14, 16, 21, 22, 46, 188}) {
        GpuLimits blackwell{count, ampere.shared_bytes};
        for (int size = 1; size <= max_cluster; ++size) blackwell.clusters[size] = count / size;
        const GpuLimits slice_of_hopper{count, hopper.shared_bytes, true, blackwell.clusters};
        for (const GpuLimits& gpu :
             {GpuLimits{count, ampere.shared_bytes}, blackwell, slice_of_hopper}) {
          for (const Index members : {1, 2, 15, 300}) {
            SCOPED_TRACE(testing::PrintToString(std::tuple(widths, batch_size, count, members)));
            const Tiling tiling = choose_tiling(network, gpu, members);
            EXPECT_TRUE(fits(make_layout(network, tiling), gpu));
            EXPECT_GE(tiling.members, 1);
            EXPECT_LE(tiling.blocks, count);
            // Members that fill a narrow network's GPU get a block each.
            if (gpu.has_wgmma && widths.size() == 3 && members >= count) {
              EXPECT_TRUE(tiling.form == Form::resident && tiling.persistent &&
                          tiling.cluster == 1);
            }
          }
        }
      }
    }
  }
}

TEST(FusedPlan, AutoLeavesLargeWorkToTheLayeredEngine) {
  EXPECT_TRUE(plan_of(chosen({54, 256, 256, 7}, 8192, hopper), hopper).beats_layered);
  EXPECT_FALSE(plan_of(chosen({54, 256, 256, 7}, 32'768, hopper), hopper).beats_layered);
  EXPECT_TRUE(plan_of(chosen({784, 1024, 1024, 10}, 256, hopper), hopper).beats_layered);
  EXPECT_FALSE(plan_of(chosen({784, 1024, 1024, 10}, 2048, hopper), hopper).beats_layered);
  const std::vector<Index> deep{2048, 512, 512, 512, 512, 512, 512, 512, 256};
  EXPECT_TRUE(plan_of(chosen(deep, 2048, hopper), hopper).beats_layered);
  EXPECT_FALSE(plan_of(chosen(deep, 8192, hopper), hopper).beats_layered);
  EXPECT_TRUE(plan_of(chosen({32, 64, 64, 3}, 262'144, hopper), hopper).beats_layered);
  EXPECT_FALSE(plan_of(chosen({32, 64, 64, 3}, 262'144, ampere), ampere).beats_layered);
}

}  // namespace
}  // namespace matchstick::test
