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
void for_many_plans(const Check& check) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const RandomNetwork network(seed);
    for (const Plan& plan : network.plans(hopper)) {
      SCOPED_TRACE(network.description + ", cluster " + std::to_string(plan.tiling.cluster));
      check(network, plan);
    }
  }
}

int stage_count(const Plan& plan) { return 2 * static_cast<int>(plan.shape.layers.size()) + 1; }

const Stage& stage_of(const Plan& plan, int rank, int s) {
  return plan.stages[rank * stage_count(plan) + s];
}

Plan chosen(const std::vector<Index>& widths, Index batch_size, const Card& card,
            Index members = 1) {
  const Shape shape = RandomNetwork(3, widths, batch_size).shape;
  return make_plan(shape, choose_tiling(shape, card, members));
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

TEST(FusedPlan, JobsCoverEachParameterOnceAndNoPadding) {
  for_many_plans([](const RandomNetwork& network, const Plan& plan) {
    if (plan.tiling.form != Form::streamed) return;  // the jobs are the same in all
    Parameters parameters(network.architecture, {}, Scalar::float32, Parameters::gpu_padding);
    Stream host;
    for (std::size_t layer = 0; layer < network.architecture.layers.size(); ++layer) {
      for (const View& view : parameters.views(layer, parameters.flat())) ops::fill(host, view, 1);
    }
    auto* flat = static_cast<float*>(parameters.flat().data);
    std::set<int> copies;
    for (const Job& job : plan.jobs) {
      EXPECT_EQ(job.offset % 4 + job.pitch % 4, 0);
      for (int row = 0; row < (job.pitch == 0 ? 1 : job.rows); ++row) {
        for (int i = 0; i < job.columns; ++i) flat[job.offset + row * job.pitch + i] -= 1;
      }
      if (job.backward >= 0) copies.insert(job.backward);
      copies.insert(job.forward);
    }
    EXPECT_EQ(std::count(flat, flat + parameters.flat().size(), 0), parameters.flat().size());
    EXPECT_EQ(copies.size(), plan.packed_tiles);
    EXPECT_EQ(*copies.rbegin(), plan.packed_tiles - 1);
  });
}

TEST(FusedPlan, PatchesHoldEachJobWithItsColumns) {
  for_many_plans([](const RandomNetwork&, const Plan& plan) {
    if (plan.tiling.form != Form::crowded) return;
    std::size_t count = 0;
    for (const Patch& patch : plan.patches) {
      for (const Job& job : patch.jobs) {
        if (job.rows == 0) continue;
        const Job& whole = plan.jobs.at(count++);
        EXPECT_EQ(std::tuple(job.offset, patch.columns[job.left], patch.columns[job.right]),
                  std::tuple(whole.offset, whole.left, whole.right));
      }
    }
    EXPECT_EQ(count, plan.jobs.size());
  });
}

TEST(FusedPlan, EachColumnThatAJobReadsIsTracedOnce) {
  for_many_plans([](const RandomNetwork&, const Plan& plan) {
    if (plan.tiling.holds_weights()) return;
    std::multiset<int> traced{ones_column};
    for (const Stage& stage : plan.stages) {
      for (int i = 0; i < stage.traced.count; ++i)
        traced.insert(stage.trace + stage.traced.first + i);
    }
    std::set<int> read;
    for (const Job& job : plan.jobs) read.insert({job.left, job.right});
    EXPECT_TRUE(std::ranges::equal(traced, read));
    EXPECT_LT(Index{*read.rbegin()} * plan.trace_pitch, plan.trace_tiles);
    EXPECT_GE(plan.trace_pitch * tile_side, plan.shape.batch_size);
  });
}

// One tile too many or too few would hang the GPU.
TEST(FusedPlan, EachStageAwaitsJustWhatIsDelivered) {
  for_many_plans([](const RandomNetwork&, const Plan& plan) {
    for (int s = 1; s < stage_count(plan); ++s) {
      int sent = 0;
      for (int rank = 0; rank < plan.tiling.cluster; ++rank) {
        const Stage& before = stage_of(plan, rank, s - 1);
        sent += before.own.count * (int{before.sends} + int{before.sends_slopes});
      }
      for (int rank = 0; rank < plan.tiling.cluster; ++rank) {
        EXPECT_EQ(stage_of(plan, rank, s).awaited, sent + stage_of(plan, rank, s).packed.count);
      }
    }
  });
}

/// Follows the row pass through a cluster's shared memory, with a name in place of each tile.
class SharedMemoryModel {
 public:
  explicit SharedMemoryModel(const Plan& plan)
      : plan_(plan), blocks_(plan.tiling.cluster, std::vector<Name>(plan.shared_tiles)) {}

  void run() {
    for (int s = 0; s < stage_count(plan_); ++s) {
      for (int rank = 0; rank < plan_.tiling.cluster; ++rank) fetch(rank, s);
      // Outputs come first, since a quick warp writes while a slow one still reads.
      for (int rank = 0; rank < plan_.tiling.cluster; ++rank) write(rank, s);
      for (int rank = 0; rank < plan_.tiling.cluster; ++rank) read(rank, s);
    }
  }

 private:
  using Name = std::tuple<char, int, int>;  ///< its kind, stage and number

  bool staged() const { return plan_.tiling.form == Form::staged; }

  void fetch(int rank, int now) {
    for (int s = 0; staged() && s < stage_count(plan_); ++s) {
      const Stage& stage = stage_of(plan_, rank, s);
      for (int i = 0; now == (stage.late ? 2 : 0) && i < stage.packed.count; ++i) {
        blocks_[rank].at(stage.weights + i) = {'w', s, i};
      }
    }
  }

  void put(int rank, bool to_all, int place, const Name& name) {
    for (int other = 0; other < plan_.tiling.cluster; ++other) {
      if (to_all || other == rank) blocks_[other].at(place) = name;
    }
  }

  void write(int rank, int s) {
    const Stage& stage = stage_of(plan_, rank, s);
    const int layers = stage_count(plan_) / 2;
    for (int i = stage.own.first; i < stage.own.first + stage.own.count; ++i) {
      if (staged() && s > layers) {
        EXPECT_EQ(blocks_[rank].at(stage.slopes + i), Name('s', 2 * layers - s, i));
      } else if (staged() && s > 0 && s < layers) {
        put(rank, stage.sends_slopes, stage.slopes + i, {'s', s, i});
      }
      put(rank, stage.sends, stage.output + i, {'v', s, i});
    }
  }

  void read(int rank, int s) {
    const Stage& stage = stage_of(plan_, rank, s);
    const Span inputs = stage.own.count > 0 ? Span{0, stage.depth} : stage.traced;
    for (int i = inputs.first; i < inputs.first + inputs.count; ++i) {
      EXPECT_EQ(blocks_[rank].at(stage.input + i), Name('v', s - 1, i));
    }
    for (int i = 0; staged() && i < stage.packed.count; ++i) {
      EXPECT_EQ(blocks_[rank].at(stage.weights + i), Name('w', s, i));
    }
  }

  const Plan& plan_;
  std::vector<std::vector<Name>> blocks_;
};

TEST(FusedPlan, EachStageFindsItsOperandsInSharedMemory) {
  for_many_plans([](const RandomNetwork&, const Plan& plan) {
    if (!plan.tiling.holds_weights()) SharedMemoryModel(plan).run();
  });
}

TEST(FusedPlan, TheFormSuitsTheNetworkTheBatchAndTheCard) {
  EXPECT_EQ(chosen({16, 64, 64, 4}, 256, hopper).tiling.cluster, 2);
  EXPECT_EQ(chosen({54, 256, 256, 7}, 256, hopper).tiling.cluster, 4);
  EXPECT_EQ(chosen({784, 256, 128, 10}, 128, hopper).tiling.cluster, 8);
  const Tiling deep = chosen({1000, 256, 256, 256, 2}, 256, hopper).tiling;
  EXPECT_EQ(deep.cluster, 6);  // the card can't run sixteen clusters of eight
  EXPECT_LT(deep.first_late, 8);
  EXPECT_EQ(chosen({32, 64, 64, 64, 64, 3}, 262'144, hopper).tiling.form, Form::resident);
  EXPECT_EQ(chosen({32, 64, 65, 3}, 262'144, hopper).tiling.form, Form::streamed);
  for (const Index batch_size : {1, 256, 262'144}) {
    EXPECT_EQ(chosen({16, 64, 64, 4}, batch_size, ampere).tiling.form, Form::streamed);
  }
  EXPECT_TRUE(fits(chosen({2048, 512, 512, 512, 512, 512, 512, 512, 256}, 64, ampere), ampere));
}

TEST(FusedPlan, AndTheNumberOfMembers) {
  EXPECT_EQ(chosen({16, 64, 64, 4}, 256, hopper, 2).tiling.form, Form::staged);
  const Tiling narrow = chosen({16, 64, 64, 4}, 256, hopper, 128).tiling;
  EXPECT_TRUE(narrow.form == Form::whole && narrow.shared_state && narrow.members >= 128);
  EXPECT_FALSE(chosen({64, 64, 64, 64, 64, 4}, 256, hopper, 128).tiling.shared_state);
  const Tiling wide = chosen({54, 256, 256, 7}, 256, hopper, 128).tiling;
  EXPECT_TRUE(wide.form == Form::crowded && wide.members < 128);
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Shape shape = RandomNetwork(seed).shape;
    for (const Index members : {2, 5, 128}) {
      for (const Card& card : {hopper, ampere}) {
        EXPECT_TRUE(fits(make_plan(shape, choose_tiling(shape, card, members)), card)) << seed;
      }
    }
  }
}

TEST(FusedPlan, AutoLeavesLargeWorkToTheLayeredEngine) {
  EXPECT_TRUE(beats_layered(chosen({54, 256, 256, 7}, 8192, hopper), hopper));
  EXPECT_FALSE(beats_layered(chosen({54, 256, 256, 7}, 32'768, hopper), hopper));
  EXPECT_FALSE(beats_layered(chosen({784, 1024, 1024, 10}, 256, hopper), hopper));
  EXPECT_TRUE(beats_layered(chosen({32, 64, 64, 3}, 262'144, hopper), hopper));
  EXPECT_FALSE(beats_layered(chosen({32, 64, 64, 3}, 262'144, ampere), ampere));
}

}  // namespace
}  // namespace matchstick::test
