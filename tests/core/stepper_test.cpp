// What `Trainer::step` does with bad batches, and after `fit`.

#include <cmath>

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

Config config_for(const std::string& device, const std::string& optimizer,
                  const std::string& precision = "auto") {
  return Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 8}, "relu", "dense"]},
                           "loss": "mse", "schedule": "constant", "training": {"batch_size": 4}})")
      .set("optimizer", optimizer)
      .set("training.device", device)
      .set("training.precision", precision);
}

SUITE_ON_DEVICES(Steps);

TEST_P(Steps, ABatchWhoseUpdateIsNotFiniteIsLeftOutAndReported) {
  // A batch on the CPU is checked as it is read, so only a huge value gets as far as the update.
  const std::vector<double> bad_values =
      device().is_cuda() ? std::vector<double>{1e30, INFINITY, NAN} : std::vector{1e30, -3e38};
  const Buffer targets = upload(stream(), Scalar::float32, 4, 1, {1, 2, 3, 4});
  const auto step = [&](Trainer& trainer, double value) {
    const Buffer inputs = upload(stream(), Scalar::float32, 4, 2, {1, 0, value, 1, -1, 2, 0.5, 1});
    trainer.step(inputs.view(), targets.view(), stream().cuda_handle());
    stream().synchronize();
  };
  for (const char* precision :
       {"fp32", "bf16", "fp16"}) {  // On a GPU, these take different engines.
    for (const char* optimizer : {"adam", "sgd"}) {
      Trainer clean(config_for(GetParam(), optimizer, precision), StepPlan{2, 1, 100});
      Trainer hit(config_for(GetParam(), optimizer, precision), StepPlan{2, 1, 100});
      step(clean, 1);
      step(hit, 1);
      for (const double value : bad_values) step(hit, value);
      EXPECT_EQ(hit.recent_loss(), clean.recent_loss());
      EXPECT_EQ(weights_of(hit.model()), weights_of(clean.model()));
      EXPECT_EQ(hit.skipped_batches(), std::ssize(bad_values));
      EXPECT_EQ(clean.skipped_batches(), 0);
      EXPECT_THAT(hit.notes().back(), HasSubstr("batches whose update was not finite"));

      step(clean, 2);
      step(hit, 2);
      EXPECT_EQ(hit.recent_loss(), clean.recent_loss());
    }
  }
}

TEST_P(Steps, GoOnAfterFit) {
  const Problem problem(Task::regression, 64, 3, 1);
  Trainer trainer(
      config_for(GetParam(), "adam").set("schedule", "cosine").set("training.epochs", "2"),
      problem.data());
  trainer.fit();
  const std::vector<double> fitted = weights_of(trainer.model());
  trainer.step(problem.inputs.view().slice_rows(0, 4), problem.targets.view().slice_rows(0, 4));
  EXPECT_TRUE(std::isfinite(trainer.recent_loss()));
  EXPECT_NE(weights_of(trainer.model()), fitted);
}

}  // namespace
}  // namespace matchstick::test
