// Training in fp16. The engines are driven directly, so that a CPU runs the layered one in it too.

#include <fmt/format.h>

#include <cmath>

#include "core/src/config/settings.hpp"
#include "core/src/engine/factory.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::LossScale;
using detail::Precision;

TEST(LossScale, KeepsThePeakNear64AndLetsALastingNanThrough) {
  for (const float peak : {1e-25F, 0.75F, 1.0F, 3e20F}) {
    EXPECT_THAT(peak * LossScale(peak).factor(), testing::AllOf(testing::Ge(64), testing::Lt(128)));
    EXPECT_EQ(LossScale(peak).factor() * LossScale(peak).inverse(8), 0.125);
    EXPECT_FALSE(LossScale(peak).skips(-3e38F));
  }
  int skipped = 0;
  for (float peak = 0; LossScale(peak).skips(NAN); ++skipped)
    peak = LossScale(peak).after_overflow();
  EXPECT_EQ(skipped, 20);
}

/// One network, whose rows all have the same weight.
class SmallRun {
 public:
  SmallRun(Stream& stream, const std::string& engine, Precision precision, double row_weight,
           const std::string& optimizer)
      : stream_(stream),
        settings_(detail::read_settings(
            Config::parse(R"({"schedule": "constant"})").set("optimizer", optimizer))),
        weights_(upload(stream, Scalar::float32, rows, 1, std::vector(rows, row_weight))) {
    parameters_.initialize(stream, 1);
    const detail::EngineRequest request{architecture_, stream.device(), precision, rows};
    engine_ = detail::choose_engine(engine, request)
                  .make(request, {stream,
                                  parameters_,
                                  optimizer_,
                                  {.batch_size = rows, .precision = precision, .weighted = true},
                                  {&member_, 1}});
  }

  /// Gives the parameters after so many more steps.
  std::vector<double> train(int steps) {
    engine_->reload_parameters();
    while (steps-- > 0) engine_->train_batch({inputs_.view(), targets_.view(), weights_.view()});
    return download(stream_, parameters_.flat());
  }
  float peak() { return optimizer_.gradient_peak(stream_, 0); }
  void set_peak(float peak) { optimizer_.set_gradient_peak(stream_, 0, peak); }

 private:
  static constexpr Index rows = 24;
  Stream& stream_;
  detail::Settings settings_;
  detail::Architecture architecture_ = detail::make_architecture(
      {{"dense", {{"units", Index{16}}}}, {"tanh"}, {"dense", {{"units", Index{2}}}}}, {"mse"}, 5,
      2);
  detail::EngineMember member_{&architecture_, 1};
  detail::Parameters parameters_{architecture_, stream_.device()};
  detail::Optimizer optimizer_{{settings_.optimizer}, {settings_.schedule, 100, 1}, parameters_};
  Buffer inputs_ = upload(stream_, Scalar::float32, rows, 5, random_values(rows * 5, 2));
  Buffer targets_ = upload(stream_, Scalar::float32, rows, 2, random_values(rows * 2, 3));
  Buffer weights_;
  std::unique_ptr<detail::Engine> engine_;
};

std::vector<std::string> engines_on(Device device) {
  if (device.is_cuda()) return {"layered", "fused"};
  return {"layered"};
}

std::string sgd_for(double row_weight) {
  return fmt::format(R"({{"type": "sgd", "learning_rate": {}, "momentum": 0)", 0.1 / row_weight);
}

SUITE_ON_DEVICES(Fp16);

TEST_P(Fp16, HugeAndTinyGradientsCostOnlyTheFirstStep) {
  for (const std::string& engine : engines_on(device())) {
    for (const double weight : {1e-15, 1.0, 1e12}) {
      const std::string sgd = sgd_for(weight) + "}";
      const auto expected = SmallRun(stream(), "layered", Precision::full, weight, sgd).train(6);
      SmallRun run(stream(), engine, Precision::fp16, weight, sgd);
      EXPECT_TRUE(close(run.train(weight == 1 ? 6 : 7), expected, 0, 3e-4)) << engine << weight;
      EXPECT_THAT(run.peak() / weight, testing::AllOf(testing::Gt(0.5), testing::Lt(4)));
    }
  }
}

TEST_P(Fp16, AnOverflowLeavesTheParametersAndLowersTheScale) {
  for (const std::string& engine : engines_on(device())) {
    SmallRun run(stream(), engine, Precision::fp16, 1, "adam");
    const std::vector<double> before = run.train(2);
    run.set_peak(1e-9F);
    EXPECT_EQ(run.train(1), before);
    EXPECT_GT(run.peak(), 0.5);
    EXPECT_NE(run.train(1), before);

    run.set_peak(1024);
    run.train(64);
    EXPECT_NEAR(run.peak(), 512, 0.1);
  }
}

TEST_P(Fp16, TheNormIsClippedAfterUnscaling) {
  const auto trained = [&](Precision precision, double limit) {
    const std::string sgd = fmt::format(R"({}, "clip_norm": {}}})", sgd_for(1), limit);
    return SmallRun(stream(), "layered", precision, 1, sgd).train(4);
  };
  for (const double limit : {0.1, 100.0}) {
    EXPECT_TRUE(close(trained(Precision::fp16, limit), trained(Precision::full, limit), 0, 3e-4));
  }
  EXPECT_FALSE(close(trained(Precision::fp16, 0.1), trained(Precision::fp16, 100), 0, 3e-3));
}

using Fp16OnGpu = OnGpu;

/// The gradients are so small that the scale matters: a resume without its state has other bits.
Config small_regression(const std::string& engine) {
  return Config::parse(R"({"data": {"validation": 0, "preprocess": "none"},
      "model": {"layers": [{"type": "dense", "units": 32}, "swish", "dense"]},
      "loss": {"type": "huber", "delta": 1e-7}, "optimizer": {"learning_rate": 0.01, "epsilon": 1e-15},
      "training": {"epochs": 30, "batch_size": 50, "device": "cuda", "precision": "fp16"}})")
      .set("training.engine", engine);
}

TEST_F(Fp16OnGpu, ResumesBitForBit) {
  const Problem problem(Task::regression, 330, 4, 1);
  for (const std::string& engine : engines_on(Device::parse("cuda"))) {
    Trainer whole(small_regression(engine), problem.data());
    EXPECT_GT(whole.fit().train.r2, 0.9);

    const Folder folder;
    const Config config = small_regression(engine).set("output", folder / "run");
    Trainer first(config, problem.data());
    first.on_epoch([&](const EpochReport& report) {
      if (report.epoch == 3) first.stop();
    });
    EXPECT_EQ(first.fit().steps, 3 * 7);
    Trainer second(config, problem.data());
    second.fit(ExistingRun::resume);
    EXPECT_EQ(weights_of(second.model()), weights_of(whole.model())) << engine;
  }
}

TEST_F(Fp16OnGpu, AutoAvoidsItForDataOutsideItsRange) {
  const auto precision_for = [](double input_factor, double target_factor) {
    Problem problem(Task::regression, 100, 4, 1);
    problem.inputs.view().at<float>(57, 2) *= static_cast<float>(input_factor);
    Stream host;
    ops::affine(host, problem.targets.view(), target_factor, 0);
    const Config config = small_regression("auto").set("training.precision", "auto");
    return Trainer(config, problem.data()).fit().precision;
  };
  EXPECT_EQ(precision_for(1, 1), "fp16");
  EXPECT_EQ(precision_for(1e8, 1), "tf32");
  EXPECT_EQ(precision_for(1, 1e6), "tf32");
  EXPECT_EQ(precision_for(1, 1e-6), "tf32");
}

}  // namespace
}  // namespace matchstick::test
