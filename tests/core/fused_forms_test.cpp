// The fused kernels' runs against each other: tilings, members and skipped steps. These tests need
// no reference, and are short enough for compute-sanitizer.

#include <map>
#include <set>

#include "tests/core/fused_training.hpp"

namespace matchstick::test {
namespace {

using namespace detail;

/// Returns the number of layouts of that form which it compared.
int compare_members(const RandomNetwork& network, fused::Form form) {
  Stream stream(Device::cuda());
  const RandomRows samples(stream, network);
  Buffer orders(stream.device(), Scalar::int32, 2, samples.rows);
  ops::copy(stream, orders.view().slice_rows(0, 1), samples.order.view().transposed());
  ops::copy(stream, orders.view().slice_rows(1, 1),
            samples.order.view().slice_rows(samples.rows - 1, samples.rows, -1).transposed());
  int compared = 0;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != form) continue;
    ++compared;
    const auto trained = [&](Index first, Index count) {
      Trainee trainee(stream, network, 5 + first, count);
      FusedEngine engine = trainee.engine(stream, network, layout);
      engine.reload_parameters();
      engine.train_chunk(rows_of(samples.data),
                         orders.view().slice_rows(first, count).slice_columns(0, 137).transposed());
      const std::vector<double> losses = engine.take_loss_sums();
      std::vector<std::vector<double>> results;
      for (Index i = 0; i < count; ++i) {
        results.push_back(download(stream, trainee.parameters.flat(i)));
        results.push_back({losses[i]});
      }
      return results;
    };
    auto alone = trained(0, 1);
    std::ranges::copy(trained(1, 1), std::back_inserter(alone));
    EXPECT_NE(alone[0], alone[2]);
    EXPECT_TRUE(trained(0, 2) == alone);
  }
  return compared;
}

/// racecheck's time grows with the blocks that run, so these tests take one step on one tile of
/// rows. The first network has only ReLUs, and the outputs take each of the loss's three widths.
class TiledForm : public OnGpu, public testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(FusedKernels, TiledForm, testing::Values(3U, 4U, 5U, 8U));

TEST_P(TiledForm, EveryTilingTakesTheSameStep) {
  const std::map<unsigned, std::vector<Index>> widths{
      {3, {300, 70, 130, 3}}, {4, {20, 50, 60, 3}}, {5, {40, 130, 26}}, {8, {40, 70, 50}}};
  const RandomNetwork network(GetParam(), widths.at(GetParam()), 13);
  Stream stream(Device::cuda());
  const RandomRows samples(stream, network);
  Trainee untrained(stream, network, 5);
  const Tensors origin = untrained.tensors_in(stream, untrained.optimizer.first_moments());
  std::vector<Tensors> gradients;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != fused::Form::tiled) continue;
    Trainee trainee(stream, network, 5);
    FusedEngine engine = trainee.engine(stream, network, layout);
    engine.reload_parameters();
    engine.train_batch(samples.batch(0, network.shape.batch_size));
    gradients.push_back(trainee.tensors_in(stream, trainee.optimizer.first_moments()));
    EXPECT_LT(worst_error(gradients.back(), gradients.front(), origin), 1e-2);
  }
  EXPECT_GE(gradients.size(), 2);
}

/// These tests take one form at a time.
class Forms : public OnGpu, public testing::WithParamInterface<fused::Form> {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped() || HasFailure() || GetParam() == fused::Form::tiled) return;
    if (!gpu_of(Stream(Device::cuda())).has_wgmma)
      GTEST_SKIP() << "this GPU, or the build's code for it, lacks the form";
  }
};
INSTANTIATE_TEST_SUITE_P(FusedKernels, Forms,
                         testing::Values(fused::Form::tiled, fused::Form::resident,
                                         fused::Form::sliced));

// A peak that is far too low makes every gradient of the first step overflow.
TEST_P(Forms, SkipAStepThatOverflowsAndGoOn) {
  constexpr Index batch = 200;
  RandomNetwork network(3, {20, 64, 50, 3}, batch);
  network.precision = Precision::fp16;
  network.shape.fp16 = true;
  network.settings = read_settings(R"({"optimizer": "adam", "schedule": "constant"})", ".");
  Stream stream(Device::cuda());
  const RandomRows samples(stream, network);
  Trainee start(stream, network, 5);
  std::set<bool> modes;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != GetParam()) continue;
    SCOPED_TRACE(describe(layout.tiling));
    modes.insert(layout.tiling.persistent);
    const auto trained = [&](Index first_step, Index count, float peak) {
      Trainee trainee(stream, network, 5);
      trainee.optimizer.go_to_step(first_step);
      trainee.optimizer.set_gradient_peak(stream, 0, peak);
      FusedEngine engine = trainee.engine(stream, network, layout);
      engine.reload_parameters();
      engine.train_chunk(rows_of(samples.data),
                         samples.order.view().slice_rows(first_step * batch, count * batch));
      return std::pair(download(stream, trainee.parameters.flat()),
                       trainee.optimizer.gradient_peak(stream, 0));
    };
    const auto [skipped, next_peak] = trained(0, 1, min_peak);
    EXPECT_TRUE(skipped == download(stream, start.parameters.flat()));
    EXPECT_EQ(next_peak, trained(0, 1, 0).second);
    const auto second_alone = trained(1, 1, next_peak);
    EXPECT_TRUE(second_alone.first != skipped);
    EXPECT_TRUE(trained(0, 2, min_peak) == second_alone);
  }
  EXPECT_EQ(modes.size(), GetParam() == fused::Form::resident ? 2 : 1);
}

TEST_P(Forms, TrainMembersSideBySideAsTheyDoAlone) {
  using fused::Form;
  const Form form = GetParam();
  if (form == Form::sliced) {
    EXPECT_GT(compare_members({4, {20, 50, 100, 3}, 100, /*sliceable=*/true}, form), 0);
    EXPECT_GT(compare_members({3, {54, 200, 256, 7}, 130}, form), 0);
    EXPECT_GT(compare_members({7, {16, 128, 70, 4}, 100}, form), 0);
    return;
  }
  EXPECT_GT(compare_members({4, {20, 50, 60, 3}, 100}, form), 0);
  EXPECT_GT(compare_members({3, {16, 64, 4}, 100}, form), 0);
  if (form == Form::resident) return;  // It takes only narrow networks.
  EXPECT_GT(compare_members({5, {40, 130, 26}, 100}, form), 0);
  EXPECT_GT(compare_members({8, {40, 70, 50}, 100}, form), 0);
}

}  // namespace
}  // namespace matchstick::test
