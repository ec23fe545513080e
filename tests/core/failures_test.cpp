#include <cmath>

#include "core/src/training/memory.hpp"
#include "kernels/internal/backend.hpp"
#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

#define EXPECT_FAILS(statement, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<Error>(testing::ContainsRegex(text)))

/// One step an epoch, each of which overshoots by more. In bf16, training overflows when scoring
/// does.
Config diverging() {
  return Config::parse(R"({
    "data": {"validation": 0}, "model": {"layers": ["dense"]}, "loss": "mse", "schedule": "constant",
    "optimizer": {"type": "sgd", "learning_rate": 1e4}, 
    "training": {"epochs": 50, "batch_size": 100, "precision": "bf16"}})");
}

SUITE_ON_ENGINES(Failures, "cpu", "layered", "fused");

TEST_P(Failures, DivergenceKeepsTheLastGoodModel) {
  const Problem problem(Task::regression, 100, 3, 1);
  const Folder folder;
  Trainer(here(diverging()).set("output", folder / "run").set("training.epochs", "1"),
          problem.data())
      .fit();
  Trainer trainer(here(diverging()).set("output", folder / "run"), problem.data());
  std::vector<std::vector<double>> epochs;
  trainer.on_epoch([&](const EpochReport&) { epochs.push_back(weights_of(trainer.model())); });
  EXPECT_FAILS(trainer.fit(ExistingRun::overwrite),
               "diverged in epoch [3-9].*lower optimizer.learning_rate.*has the model of epoch");
  // The last of those epochs ended on the weights whose loss then overflowed.
  EXPECT_EQ(weights_of(Model::load(folder / "run")), epochs.at(epochs.size() - 2));
  EXPECT_FALSE(fs::exists(folder / "run/summary.json"));  // which was the earlier run's
  EXPECT_FALSE(fs::exists(folder / "run/checkpoint.safetensors"));

  Config shorter = here(diverging()).set("training.epochs", std::to_string(epochs.size()));
  EXPECT_FAILS(Trainer(shorter.set("output", folder / "short"), problem.data()).fit(),
               "has the model of epoch");
  EXPECT_EQ(weights_of(Model::load(folder / "short")), epochs.at(epochs.size() - 2));
}

TEST_P(Failures, AGradientThatOverflowsIsFoundThoughTheLossIsFinite) {
  const std::vector<float> inputs(8, 1e25F);
  const std::vector<float> targets{1, 2, 3, 4, 5, 6, 7, 8.5};
  const Config config = Config::parse(R"({
    "data": {"validation": 0, "preprocess": "none"}, "model": {"layers": ["dense"]}, "loss": "mae",
    "optimizer": "adam", "training": {"epochs": 1}})");
  EXPECT_FAILS(Trainer(here(config), {{inputs.data(), 8, 1}, {targets.data(), 8, 1}}).fit(),
               "in epoch 1: a gradient is infinite");
}

TEST_P(Failures, ANewTrainerWorksAfterEachKindAndNothingIsLeftOnTheGpu) {
  const Problem problem(Task::regression, 100, 3, 1);
  const Config good = here(busy_config()).set("training.epochs", "2");
  const Device device = Device::parse(GetParam() == "cpu" ? "cpu" : "cuda");
  const auto trained = [&] {
    Trainer trainer(good, problem.data());
    trainer.fit();
    return weights_of(trainer.model());
  };
  const auto fail_in_every_way = [&] {
    EXPECT_FAILS(Trainer(here(diverging()), problem.data()).fit(), "diverged");
    EXPECT_FAILS(Trainer(Config(good).set("output", "/proc/none"), problem.data()).fit(),
                 "can't make");
    EXPECT_FAILS(Trainer(Config(good).set("loss", "mse").set("training.batch_size", "2000000000"),
                         StepPlan{300, 1, 1}),
                 "this run needs .* GiB on .*, but .* is free: .*lower training.batch_size");
    Trainer trainer(Config(good).set("training.device_memory", "0"), problem.data());
    trainer.on_progress([](double) { throw Error("from a callback"); });
    EXPECT_FAILS(trainer.fit(), "from a callback");
  };
  const std::vector<double> before = trained();
  fail_in_every_way();  // which loads the kernels, for good
  const Index free = detail::backend_for(device).free_bytes(device);
  for (int i = 0; i < 3; ++i) fail_in_every_way();
  EXPECT_EQ(trained(), before);
  // On the CPU, LeakSanitizer watches this.
  EXPECT_TRUE(!device.is_cuda() || detail::backend_for(device).free_bytes(device) >= free);
}

TEST(Memory, ANetworkTooLargeIsRefusedWithBothSizes) {
  const Config config = Config::parse(R"({"loss": "mse", "model": {"layers": [
    {"type": "dense", "units": 4000000}, {"type": "dense", "units": 4000000}, "dense"]}})");
  EXPECT_FAILS(Trainer(config, StepPlan{3, 1, 1}),
               "needs [0-9.]+ GiB on .*, but [0-9.]+ .iB is free.*fewer units");
}

TEST(Memory, DataStaysOnTheGpuAsFarAsThereIsRoom) {
  const Problem problem(Task::regression, 1'000, 9, 1);  // 40 bytes a row, 700 of them to train on
  const auto planned = [&](const char* cap, Index free_bytes) {
    detail::Plan plan = detail::plan_from_memory(
        busy_config().set("data.preprocess", "none").set("training.device_memory", cap),
        problem.data(), {}, {});
    const Device gpu = Device::cuda();
    detail::Hardware hardware{gpu};
    hardware.engine = &detail::choose_engine("layered", hardware.request_for(plan.architecture));
    const auto resident =
        sets_that_fit(plan, gpu, free_bytes - group_bytes(plan, hardware, 1, free_bytes));
    return std::pair{plan.notes.back().ends_with("stream from the host"), std::ssize(resident)};
  };
  constexpr Index plenty = Index{1} << 34;
  EXPECT_THAT(planned("null", plenty), testing::Pair(false, 2));
  EXPECT_THAT(planned("28000", plenty), testing::Pair(false, 1));
  EXPECT_THAT(planned("27999", plenty), testing::Pair(true, 1));
  EXPECT_THAT(planned("0", plenty), testing::Pair(true, 0));
  EXPECT_REJECTS(planned("null", 1 << 20), "but 1.0 MiB is free");
}

}  // namespace
}  // namespace matchstick::test
