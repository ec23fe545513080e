#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/src/model/model_file.hpp"
#include "core/src/support/files.hpp"
#include "kernels/internal/vector_kernels.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

/// A network with dropout, trained by SGD so that rounding isn't magnified.
Config config_for(const std::string& device, Index width, Index batch_size) {
  return Config::parse(fmt::format(R"({{
    "data": {{"validation": 0}},
    "model": {{"layers": [{{"type": "dense", "units": {0}}}, "relu", {{"type": "dropout", "rate": 0.2}},
                          {{"type": "dense", "units": {0}}}, "sigmoid", "dense"]}},
    "optimizer": {{"type": "sgd", "learning_rate": 0.02, "momentum": 0.5, "weight_decay": 0.01}},
    "training": {{"epochs": 2, "batch_size": {1}, "device": "{2}", "precision": "fp32"}}
  }})",
                                   width, batch_size, device));
}

std::vector<double> trained(const Config& config, const Problem& problem) {
  Trainer trainer(config, problem.data());
  trainer.fit();
  return weights_of(trainer.model());
}

SUITE_ON_DEVICES(Engine);

// bench/parity.py wrote these results. It is PyTorch's first layer after a dozen steps, for every
// layer, loss, optimizer and schedule, and for smoothing, clipping and class weights.
TEST_P(Engine, EndsWherePyTorchDoes) {
  const std::string fixtures = "tests/fixtures/pytorch";
  const auto cases = nlohmann::json::parse(std::ifstream(fixtures + "/results.json"));
  ASSERT_EQ(cases.size(), 43);
  const Folder folder;
  for (const auto& each : cases) {
    nlohmann::json config = each["config"];
    config["training"]["device"] = GetParam();
    Trainer trainer(Config::parse(config.dump(), fixtures));
    trainer.fit();
    trainer.model().save(folder / "model.safetensors");
    const auto ours = detail::load_model(folder.path()).members[0].at(each["tensor"]).values;
    EXPECT_TRUE(close({ours.begin(), ours.end()}, each["values"], 1e-4, 1e-6)) << config;
  }
}

TEST_P(Engine, AnyBatchSizeAndWidthAgreesWithOneCpuThread) {
  for (const auto& [rows, batch_size] : {std::pair{70, 1}, {300, 100}, {300, 129}, {33, 32}}) {
    for (const Index width : {1, 17, 26}) {
      const Problem problem(width == 17 ? Task::classification : Task::regression, rows, width,
                            width);
      const Config reference = config_for("cpu", width, batch_size).set("training.threads", "1");
      EXPECT_TRUE(close(trained(config_for(GetParam(), width, batch_size), problem),
                        trained(reference, problem), 1e-4, 1e-5))
          << "batch " << batch_size << ", width " << width;
    }
  }
}

TEST_P(Engine, TheSameSeedGivesTheSameBits) {
  const Problem problem(Task::classification, 3'000, 40, 5);
  for (const char* precision : {"fp32", "tf32", "bf16", "fp16"}) {
    Config config = config_for(GetParam(), 96, 70).set("training.precision", precision);
    config.set("optimizer", "adam").set("training.threads", "3");
    const std::vector<double> first = trained(config, problem);
    EXPECT_EQ(trained(config, problem), first) << precision;
    EXPECT_NE(trained(config.set("training.seed", "1"), problem), first) << precision;
  }
}

TEST_P(Engine, TrainersOnTwoThreadsDoNotInterfere) {
  const Problem problem(Task::regression, 2'000, 30, 2);
  const Config config = config_for(GetParam(), 80, 50);
  const std::vector<double> alone = trained(config, problem);
  const auto train_some = [&] {
    for (int i = 0; i < 3; ++i) EXPECT_EQ(trained(config, problem), alone);
  };
  const std::jthread other(train_some);
  train_some();
}

TEST_P(Engine, StepsGiveWhatFitGivesOnTheSameBatches) {
  const Problem problem(Task::classification, 50, 6, 3);
  const Config config = config_for(GetParam(), 9, 16).set("training.shuffle", "false");
  Trainer stepper(config, problem.data());
  Trainer fitter(config, problem.data());
  std::vector<double> losses;
  fitter.on_epoch([&](const EpochReport& report) { losses.push_back(report.loss); });
  fitter.fit();
  for (const double loss : losses) {
    for (Index first = 0; first < 50; first += 16) {
      const Index rows = std::min<Index>(16, 50 - first);
      stepper.step(problem.inputs.view().slice_rows(first, rows),
                   problem.targets.view().slice_rows(first, rows));
    }
    EXPECT_NEAR(stepper.recent_loss(), loss, 1e-6);
  }
  EXPECT_TRUE(close(weights_of(stepper.model()), weights_of(fitter.model()), 1e-6, 1e-7));
  EXPECT_REJECTS(stepper.step(problem.inputs.view(), problem.targets.view()), "from 1 to 16");
  EXPECT_REJECTS(
      stepper.step(problem.inputs.view().slice_rows(0, 1), problem.targets.view().slice_rows(0, 1)),
      "the cosine schedule ended after 8 steps");
}

TEST_P(Engine, BatchesOfManySizesAgreeWithTheCpu) {
  const Problem problem(Task::regression, 20, 3, 2);
  const auto stepped = [&](const std::string& device) {
    Trainer trainer(config_for(device, 9, 20).set("loss", "mse"), StepPlan{3, 2, 20});
    for (Index rows = 1; rows <= 20; ++rows) {
      trainer.step(problem.inputs.view().slice_rows(0, rows),
                   problem.targets.view().slice_rows(0, rows));
    }
    return weights_of(trainer.model());
  };
  EXPECT_TRUE(close(stepped(GetParam()), stepped("cpu"), 1e-4, 1e-5));
}

TEST_P(Engine, TheMeanLossIsOverRowsAtEveryBatchSize) {
  const std::vector<float> inputs(5, 0);
  const std::vector<float> targets{0, 0, 0, 0, 10};
  Config config = Config::parse(R"({
    "data": {"validation": 0, "preprocess": "none"}, "model": {"layers": ["dense"]}, "loss": "mae",
    "optimizer": {"learning_rate": 0}, "training": {"epochs": 1}})");
  for (const char* batch_size : {"1", "2", "4", "5", "100"}) {
    config.set("training.batch_size", batch_size).set("training.device", GetParam());
    Trainer trainer(config, {{inputs.data(), 5, 1}, {targets.data(), 5, 1}});
    double loss = 0;
    trainer.on_epoch([&](const EpochReport& report) { loss = report.loss; });
    EXPECT_EQ(trainer.fit().train.loss, 2);
    EXPECT_EQ(loss, 2);
  }
}

TEST_P(Engine, TargetsNearHalfAMillionTrainInReducedPrecision) {
  const Problem problem(Task::regression, 500, 4, 1);
  Stream host;
  Buffer targets({}, Scalar::float64, 500, 1);
  ops::convert(host, targets.view(), problem.targets.view());
  ops::affine(host, targets.view(), 100, 500'000);
  Config config = config_for(GetParam(), 32, 50).set("optimizer", R"({"learning_rate": 0.01})");
  config.set("training.epochs", "60")
      .set("training.precision", "bf16")
      .set("model.layers[2].rate", "0");
  Trainer trainer(config, {problem.inputs.view(), targets.view()});
  const Summary summary = trainer.fit();
  EXPECT_EQ(summary.precision,
            device().is_cuda() || detail::bf16_kernels() != nullptr ? "bf16" : "fp32");
  EXPECT_GT(summary.train.r2, 0.99);
  EXPECT_NEAR(trainer.model().predict(problem.inputs.view())[0], targets.view().at<double>(0, 0),
              20);
}

}  // namespace
}  // namespace matchstick::test
