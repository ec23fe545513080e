// The fused engine's layouts and choices, which need no GPU.

#include <set>

#include "tests/core/random_networks.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using namespace detail;
using namespace detail::fused;

/// Calls `check` for each tiling of many networks.
template <class Check>
void for_many_layouts(const Check& check) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const RandomNetwork network(seed);
    for (const Layout& layout : network.layouts(hopper)) {
      SCOPED_TRACE(network.description + ", cluster " + std::to_string(layout.tiling.cluster));
      check(network, layout);
    }
  }
}

int stage_count(const Layout& layout) {
  return 2 * static_cast<int>(layout.network.dense.size()) + 1;
}

const Stage& stage_of(const Layout& layout, int rank, int s) {
  return layout.stages[rank * stage_count(layout) + s];
}

Layout chosen(const std::vector<Index>& widths, Index batch_size, const GpuLimits& gpu,
              Index members = 1) {
  const fused::Network shape = RandomNetwork(3, widths, batch_size).shape;
  return make_layout(shape, choose_tiling(shape, gpu, members));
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
    if (layout.tiling.form != Form::l2) return;  // The tiles are the same in all forms.
    Parameters parameters(network.architecture, {}, Scalar::float32, Parameters::gpu_padding);
    Stream host;
    for (std::size_t layer = 0; layer < network.architecture.layers.size(); ++layer) {
      for (const View& view : parameters.views(layer, parameters.flat())) ops::fill(host, view, 1);
    }
    auto* flat = static_cast<float*>(parameters.flat().data);
    std::set<int> copies;
    for (const ParameterTile& tile : layout.parameter_tiles) {
      EXPECT_EQ(tile.offset % 4 + tile.pitch % 4, 0);
      for (int row = 0; row < (tile.pitch == 0 ? 1 : tile.rows); ++row) {
        for (int i = 0; i < tile.columns; ++i) flat[tile.offset + row * tile.pitch + i] -= 1;
      }
      if (tile.backward >= 0) copies.insert(tile.backward);
      copies.insert(tile.forward);
    }
    EXPECT_EQ(std::count(flat, flat + parameters.flat().size(), 0), parameters.flat().size());
    EXPECT_EQ(copies.size(), layout.packed_tiles);
    EXPECT_EQ(*copies.rbegin(), layout.packed_tiles - 1);
  });
}

TEST(FusedPlan, GroupsHoldEachTileWithItsColumns) {
  for_many_layouts([](const RandomNetwork&, const Layout& layout) {
    if (layout.tiling.form != Form::tall_l2) return;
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
  for_many_layouts([](const RandomNetwork&, const Layout& layout) {
    if (layout.tiling.keeps_gradient_in_registers()) return;
    std::multiset<int> to_save{ones_column};
    for (const Stage& stage : layout.stages) {
      for (int i = 0; i < stage.to_save.count; ++i)
        to_save.insert(stage.saved_input + stage.to_save.first + i);
    }
    std::set<int> read;
    for (const ParameterTile& tile : layout.parameter_tiles) read.insert({tile.left, tile.right});
    EXPECT_TRUE(std::ranges::equal(to_save, read));
    EXPECT_LT(Index{*read.rbegin()} * layout.saved_pitch, layout.workspace_tiles);
    EXPECT_GE(layout.saved_pitch * tile_side, layout.network.batch_size);
  });
}

// One tile too many or too few would hang the GPU.
TEST(FusedPlan, EachStageExpectsExactlyTheTilesThatArrive) {
  for_many_layouts([](const RandomNetwork&, const Layout& layout) {
    for (int s = 1; s < stage_count(layout); ++s) {
      int sent = 0;
      for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
        const Stage& before = stage_of(layout, rank, s - 1);
        sent += before.outputs.count * (int{before.sends} + int{before.sends_derivatives});
      }
      for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
        EXPECT_EQ(stage_of(layout, rank, s).expected_tiles,
                  sent + stage_of(layout, rank, s).packed.count);
      }
    }
  });
}

/// Follows the row pass through a cluster's shared memory, with a name in place of each tile.
class SharedMemoryModel {
 public:
  explicit SharedMemoryModel(const Layout& layout)
      : layout_(layout), blocks_(layout.tiling.cluster, std::vector<Name>(layout.shared_tiles)) {}

  void run() {
    for (int s = 0; s < stage_count(layout_); ++s) {
      for (int rank = 0; rank < layout_.tiling.cluster; ++rank) fetch(rank, s);
      // Outputs come first, since a quick warp writes while a slow one still reads.
      for (int rank = 0; rank < layout_.tiling.cluster; ++rank) write(rank, s);
      for (int rank = 0; rank < layout_.tiling.cluster; ++rank) read(rank, s);
    }
  }

 private:
  using Name = std::tuple<char, int, int>;  ///< its kind, stage and number

  bool clustered() const { return layout_.tiling.form == Form::cluster; }

  void fetch(int rank, int now) {
    for (int s = 0; clustered() && s < stage_count(layout_); ++s) {
      const Stage& stage = stage_of(layout_, rank, s);
      for (int i = 0; now == (stage.deferred ? 2 : 0) && i < stage.packed.count; ++i) {
        blocks_[rank].at(stage.weights + i) = {'w', s, i};
      }
    }
  }

  void put(int rank, bool to_all, int place, const Name& name) {
    for (int other = 0; other < layout_.tiling.cluster; ++other) {
      if (to_all || other == rank) blocks_[other].at(place) = name;
    }
  }

  void write(int rank, int s) {
    const Stage& stage = stage_of(layout_, rank, s);
    const int layers = stage_count(layout_) / 2;
    for (int i = stage.outputs.first; i < stage.outputs.first + stage.outputs.count; ++i) {
      if (clustered() && s > layers) {
        EXPECT_EQ(blocks_[rank].at(stage.derivatives + i), Name('s', 2 * layers - s, i));
      } else if (clustered() && s > 0 && s < layers) {
        put(rank, stage.sends_derivatives, stage.derivatives + i, {'s', s, i});
      }
      put(rank, stage.sends, stage.output + i, {'v', s, i});
    }
  }

  void read(int rank, int s) {
    const Stage& stage = stage_of(layout_, rank, s);
    const Span inputs = stage.outputs.count > 0 ? Span{0, stage.input_tiles} : stage.to_save;
    for (int i = inputs.first; i < inputs.first + inputs.count; ++i) {
      EXPECT_EQ(blocks_[rank].at(stage.input + i), Name('v', s - 1, i));
    }
    for (int i = 0; clustered() && i < stage.packed.count; ++i) {
      EXPECT_EQ(blocks_[rank].at(stage.weights + i), Name('w', s, i));
    }
  }

  const Layout& layout_;
  std::vector<std::vector<Name>> blocks_;
};

TEST(FusedPlan, EachStageFindsItsOperandsInSharedMemory) {
  for_many_layouts([](const RandomNetwork&, const Layout& layout) {
    if (!layout.tiling.keeps_gradient_in_registers()) SharedMemoryModel(layout).run();
  });
}

TEST(FusedPlan, TheFormSuitsTheNetworkTheBatchAndTheCard) {
  EXPECT_EQ(chosen({16, 64, 64, 4}, 256, hopper).tiling.cluster, 2);
  EXPECT_EQ(chosen({54, 256, 256, 7}, 256, hopper).tiling.cluster, 4);
  EXPECT_EQ(chosen({784, 256, 128, 10}, 128, hopper).tiling.cluster, 8);
  const Tiling deep = chosen({1000, 256, 256, 256, 2}, 256, hopper).tiling;
  EXPECT_EQ(deep.cluster, 6);  // the card can't run sixteen clusters of eight
  EXPECT_LT(deep.first_deferred, 8);
  EXPECT_EQ(chosen({32, 64, 64, 64, 64, 3}, 262'144, hopper).tiling.form, Form::resident);
  EXPECT_EQ(chosen({32, 64, 65, 3}, 262'144, hopper).tiling.form, Form::l2);
  for (const Index batch_size : {1, 256, 262'144}) {
    EXPECT_EQ(chosen({16, 64, 64, 4}, batch_size, ampere).tiling.form, Form::l2);
  }
  EXPECT_TRUE(fits(chosen({2048, 512, 512, 512, 512, 512, 512, 512, 256}, 64, ampere), ampere));
}

TEST(FusedPlan, AndTheNumberOfMembers) {
  EXPECT_EQ(chosen({16, 64, 64, 4}, 256, hopper, 2).tiling.form, Form::cluster);
  const Tiling narrow = chosen({16, 64, 64, 4}, 256, hopper, 128).tiling;
  EXPECT_TRUE(narrow.form == Form::persistent && narrow.shared_state && narrow.members >= 128);
  EXPECT_FALSE(chosen({64, 64, 64, 64, 64, 4}, 256, hopper, 128).tiling.shared_state);
  const Tiling wide = chosen({54, 256, 256, 7}, 256, hopper, 128).tiling;
  EXPECT_TRUE(wide.form == Form::tall_l2 && wide.members < 128);
  for (unsigned seed = 0; seed < 60; ++seed) {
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
            // Members that fill a narrow network's GPU get a block each, and a lone one never does.
            const bool fill =
                gpu.has_wgmma && widths.size() == 3 && members >= std::max(2, count * 3 / 4);
            if (fill || members == 1) {
              EXPECT_EQ(tiling.form == Form::persistent, fill);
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
  EXPECT_FALSE(plan_of(chosen({784, 1024, 1024, 10}, 256, hopper), hopper).beats_layered);
  EXPECT_TRUE(plan_of(chosen({32, 64, 64, 3}, 262'144, hopper), hopper).beats_layered);
  EXPECT_FALSE(plan_of(chosen({32, 64, 64, 3}, 262'144, ampere), ampere).beats_layered);
}

}  // namespace
}  // namespace matchstick::test
