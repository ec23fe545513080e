// The fused engine as users meet it, through the trainer.

#include "core/src/engine/fused_engine.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/src/config/settings.hpp"
#include "kernels/src/cuda/fused/planning/layout.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using Fused = OnGpu;

Config config_for(const std::string& engine, Index width, Index batch_size) {
  return Config::parse(fmt::format(R"({{
    "data": {{"validation": 0, "preprocess": "standard"}},
    "model": {{"layers": [{{"type": "dropout", "rate": 0.1}}, {{"type": "dense", "units": {0}}}, "swish",
                          {{"type": "dropout", "rate": 0.3}}, {{"type": "dense", "units": {0}}}, "tanh", "dense"]}},
    "optimizer": {{"type": "sgd", "learning_rate": 0.01, "momentum": 0.5}},
    "training": {{"epochs": 2, "batch_size": {1}, "engine": "{2}"}}
  }})",
                                   width, batch_size, engine));
}

Config on_cpu(Config config) {
  return config.set("training.engine", "layered").set("training.device", "cpu");
}

/// How far training moves each weight.
std::vector<double> change(const Config& config, const Problem& problem) {
  Trainer trainer(config, problem.data());
  const std::vector<double> start = weights_of(trainer.model());
  trainer.fit();
  std::vector<double> weights = weights_of(trainer.model());
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= start[i];
  return weights;
}

double distance(const std::vector<double>& actual, const std::vector<double>& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

// bf16 keeps 8 bits, so rounding alone moves the result by a few parts in 256.
TEST_F(Fused, AnyBatchSizeAndWidthAgreesWithTheCpu) {
  for (const auto& [rows, batch_size] :
       {std::pair{70, 1}, {300, 100}, {300, 129}, {33, 32}, {9'000, 4'100}}) {
    for (const Index width : {1, 17, 26}) {
      const Problem problem(width == 17 ? Task::classification : Task::regression, rows, width,
                            std::min<Index>(width, rows > 1'000 ? 16 : 26));
      const Config config = config_for("fused", width, batch_size);
      EXPECT_LT(distance(change(config, problem), change(on_cpu(config), problem)), 0.02)
          << "batch " << batch_size << ", width " << width;
    }
  }
}

TEST_F(Fused, ThatAgreementWouldShowAnotherShuffleOrMask) {
  const Problem problem(Task::regression, 300, 26, 26);
  Config config = config_for("fused", 26, 100);
  const std::vector<double> expected = change(on_cpu(config), problem);
  EXPECT_GT(distance(change(config.set("training.shuffle", "false"), problem), expected), 0.05);
}

TEST_F(Fused, StepsGiveTheBitsThatFitGives) {
  constexpr Index rows = 1'000;  // more than one run of steps, and a short batch
  const Problem problem(Task::classification, rows, 6, 3);
  const Config config = config_for("fused", 40, 7).set("training.shuffle", "false");
  Trainer stepper(config, problem.data());
  Trainer fitter(config, problem.data());
  std::vector<double> losses;
  fitter.on_epoch([&](const EpochReport& report) { losses.push_back(report.loss); });
  fitter.fit();
  for (const double loss : losses) {
    for (Index first = 0; first < rows; first += 7) {
      const Index count = std::min<Index>(7, rows - first);
      stepper.step(problem.inputs.view().slice_rows(first, count),
                   problem.targets.view().slice_rows(first, count));
    }
    EXPECT_EQ(stepper.recent_loss(), loss);
  }
  EXPECT_EQ(weights_of(stepper.model()), weights_of(fitter.model()));
}

TEST_F(Fused, StepsOfManySizesAgreeWithTheCpu) {
  const Problem problem(Task::regression, 40, 3, 2);
  const auto stepped = [&](Config config) {
    Trainer trainer(config.set("loss", "mse").set("data.preprocess", "none"), StepPlan{3, 2, 40});
    for (Index rows = 40; rows > 0; --rows) {
      trainer.step(problem.inputs.view().slice_rows(0, rows),
                   problem.targets.view().slice_rows(0, rows));
    }
    return weights_of(trainer.model());
  };
  const Config config = config_for("fused", 9, 40);
  EXPECT_LT(distance(stepped(config), stepped(on_cpu(config))), 1e-3);
}

TEST_F(Fused, TheBestEpochsWeightsAreTheOnesThatStepsGoOnFrom) {
  const Problem problem(Task::regression, 60, 30, 1);
  Config config =
      config_for("fused", 64, 8).set("data.validation", "0.5").set("schedule", "constant");
  config.set("model.layers", R"([{"type": "dense", "units": 64}, "relu", "dense"])");
  Trainer trainer(config.set("training.epochs", "300").set("training.patience", "20"),
                  problem.data());
  const Summary summary = trainer.fit();
  ASSERT_LT(summary.best_epoch, summary.epochs);
  const ConstView inputs = problem.inputs.view().slice_rows(0, 8);
  const std::vector<float> predicted = trainer.model().predict(inputs);
  trainer.step(inputs, {predicted.data(), 8, 1});
  EXPECT_LT(trainer.recent_loss(), 1e-3);
}

TEST_F(Fused, AutoTakesItWhereItIsFaster) {
  const Problem problem(Task::classification, 200, 10, 3);
  const auto engine_of = [&](Config config) {
    return Trainer(config.set("training.epochs", "1"), problem.data()).fit().engine;
  };
  EXPECT_EQ(engine_of(Config::parse("{}")), "fused");
  EXPECT_EQ(engine_of(config_for("auto", 1024, 100)
                          .set("model.layers[2]", R"({"type": "dense", "units": 1024})")),
            "layered");
  EXPECT_EQ(engine_of(config_for("auto", 2000, 100)), "layered");
  EXPECT_EQ(engine_of(config_for("auto", 64, 100).set("training.precision", "tf32")), "layered");
}

TEST_F(Fused, AutoAvoidsBf16WhereItCanCostAccuracy) {
  const auto precision_of = [](Config config, const Problem& problem) {
    return Trainer(config.set("training.epochs", "1"), problem.data()).fit().precision;
  };
  const Problem values(Task::regression, 200, 10, 1);
  Config config = config_for("auto", 16, 100);
  EXPECT_EQ(precision_of(config, values), "bf16");
  config.set("model.layers[0].rate", "0").set("model.layers[3].rate", "0");
  EXPECT_EQ(precision_of(config, values), "fp16");

  Problem classes(Task::classification, 200, 10, 3);
  EXPECT_EQ(precision_of(config.set("data.preprocess", "none"), classes), "bf16");
  Stream host;
  ops::affine(host, classes.inputs.view().slice_columns(7, 1), 1, 64);
  EXPECT_EQ(precision_of(config, classes), "fp16");
  EXPECT_EQ(precision_of(config.set("data.preprocess", "standard"), classes), "bf16");
}

/// Only float32 outputs take the kernel that predicts, so float64 ones give the layers' result.
template <class Predictor>
std::vector<double> predicted(Stream& stream, Predictor& predictor, const Buffer& rows,
                              Scalar scalar) {
  Buffer out(stream.device(), scalar, rows.view().rows, 3);
  predictor.predict(rows.view(), out.view(), stream.cuda_handle());
  return download(stream, out.view());
}

Config narrow_regression(const char* activation) {
  Config config = config_for("auto", 8, 8).set("loss", "mse");
  return config.set("model.layers", fmt::format(R"([{0}, {1}, {0}, {1}, "dense"])",
                                                R"({"type": "dense", "units": 50})", activation));
}

/// Each layer adds at most about one unit of the last of so many bits, relative to its outputs'
/// norm.
double error_of_three_layers(int bits) { return 3 * std::ldexp(1, -bits); }

TEST_F(Fused, OneKernelPredictsRowsOnTheGpu) {
  Stream stream(Device::cuda());
  const bool has_kernel = detail::fused::kernels->limits_of(stream.device()).value().has_wgmma;
  for (const auto& [activation, width, rows] :
       {std::tuple{R"("relu")", 32, 70'001},
        {R"("tanh", {"type": "dropout", "rate": 0.5})", 41, 5}}) {
    Config config = narrow_regression(activation).set("data.preprocess", "none");
    std::vector<double> values = random_values(Index{rows} * width, 1);
    values[3] = INFINITY;
    const Buffer inputs = upload(stream, Scalar::float32, rows, width, values);
    for (const auto& [precision, bits] : {std::pair{"auto", 20}, {"fp16", 11}}) {
      Trainer trainer(config.set("training.precision", precision), StepPlan{width, 3, 1});
      std::vector<double> fused = predicted(stream, trainer, inputs, Scalar::float32);
      std::vector<double> layered = predicted(stream, trainer, inputs, Scalar::float64);
      for (std::vector<double>* outputs : {&fused, &layered}) {
        EXPECT_TRUE(close({outputs->begin(), outputs->begin() + 3}, {NAN, NAN, NAN}, 0, 0));
        outputs->erase(outputs->begin(), outputs->begin() + 3);
      }
      EXPECT_LT(distance(fused, layered), error_of_three_layers(bits)) << precision;
      EXPECT_TRUE(close(fused, layered, 0, 10 * error_of_three_layers(bits))) << precision;
      EXPECT_EQ(fused != layered, has_kernel) << precision;
    }
  }
}

// A ReLU turns NaN into 0, which must not hide the row's flaw.
TEST_F(Fused, OneKernelGivesNaNForJustTheRowsThatItCannotTake) {
  Stream stream(Device::cuda());
  constexpr Index rows = 40;
  constexpr Index width = 37;
  Config config = config_for("auto", 8, 8).set("loss", "mse").set("data.preprocess", "none");
  config.set("model.layers", R"([{"type": "dense", "units": 9}, "relu", "tanh", "dense", "relu"])");
  std::vector<double> values = random_values(rows * width, 1);
  values[3 * width + 36] = -INFINITY;
  values[12 * width + 5] = NAN;
  values[39 * width + 18] = 1e5;
  const Buffer inputs = upload(stream, Scalar::float32, rows, width, values);
  const bool has_kernel = detail::fused::kernels->limits_of(stream.device()).value().has_wgmma;
  for (const std::string precision : {"auto", "fp16"}) {
    Trainer trainer(config.set("training.precision", precision), StepPlan{width, 3, 1});
    const std::vector<double> outputs = predicted(stream, trainer, inputs, Scalar::float32);
    for (Index i = 0; i < rows * 3; ++i) {
      const bool overflows = i / 3 == 39 && precision == "fp16" && has_kernel;
      EXPECT_EQ(std::isnan(outputs[i]), i / 3 == 3 || i / 3 == 12 || overflows) << precision << i;
    }
    Buffer out(stream.device(), Scalar::float32, rows, 3);
    EXPECT_NO_THROW(trainer.predict(inputs.view().slice_rows(0, 0), out.view().slice_rows(0, 0),
                                    stream.cuda_handle()));
  }
}

TEST_F(Fused, AModelsPredictionInOneKernelKeepsFloat32sRange) {
  Stream stream(Device::cuda());
  constexpr Index rows = 300;
  constexpr Index width = 10;
  for (const auto& [preprocess, offset, scale] :
       {std::tuple{"standard", 1e6, 1.0}, {"none", 0.0, 1e12}}) {
    Problem problem(Task::regression, rows, width, 3);
    Stream host;
    problem.inputs = upload(host, Scalar::float32, rows, width,
                            random_values(rows * width, 1, offset - 1, offset + 1));
    const Model model =
        Trainer(narrow_regression(R"("relu")").set("data.preprocess", preprocess), problem.data())
            .model();
    const Folder folder;
    model.save(folder / "model.safetensors");
    const Model on_gpu = Model::load(folder / "model.safetensors", stream.device());
    const Buffer inputs = upload(stream, Scalar::float32, rows, width,
                                 random_values(rows * width, 2, offset - scale, offset + scale));
    EXPECT_LT(distance(predicted(stream, on_gpu, inputs, Scalar::float32),
                       predicted(stream, on_gpu, inputs, Scalar::float64)),
              error_of_three_layers(20))
        << preprocess;
  }
}

TEST_F(Fused, DivergenceIsAnError) {
  const Problem problem(Task::regression, 200, 10, 1);
  Config config = config_for("fused", 32, 20).set("optimizer.learning_rate", "1e6");
  config.set("model.layers", R"([{"type": "dense", "units": 32}, "relu", "dense"])");
  EXPECT_THAT([&] { Trainer(config, problem.data()).fit(); },
              testing::ThrowsMessage<Error>(HasSubstr("diverged in epoch 1")));
}

TEST(FusedRefusal, GivesTheReason) {
  const auto reason = [](const char* key, const std::string& value, Index inputs = 4,
                         Index outputs = 2) {
    const detail::Settings settings =
        detail::read_settings(config_for("fused", 8, 8).set("loss", "mse").set(key, value));
    const detail::Architecture architecture =
        detail::make_architecture(settings.layers, *settings.loss, inputs, outputs);
    // The engine looks at the network before the device, so this needs no GPU.
    return std::get<std::string>(detail::fused_gpu_engine.estimate({architecture, Device::cpu()}));
  };
  const auto repeated = [](const std::string& layer, int count) {
    return fmt::format(R"([{}, "dense"])", fmt::join(std::vector(count, layer), ", "));
  };
  EXPECT_THAT(reason("training.seed", "0"),
              HasSubstr("needs a GPU of sm_80 or later, and this is cpu"));
  if (Device::cuda_count() > 0) {
    EXPECT_REJECTS(
        Trainer(config_for("fused", 8, 8).set("loss", "mse").set("training.precision", "fp32"),
                StepPlan{4, 2, 1}),
        "it computes in bf16");
  }
  EXPECT_THAT(reason("training.seed", "0", 2049),
              HasSubstr("at most 2048 inputs, and this network has 2049"));
  EXPECT_THAT(reason("training.seed", "0", 4, 257), HasSubstr("at most 256 outputs"));
  EXPECT_THAT(reason("model.layers[1].units", "1025"), HasSubstr("at most 1024 units"));
  EXPECT_THAT(reason("model.layers[2]", "softmax"), HasSubstr(R"(model.layers[2] is "softmax")"));
  EXPECT_THAT(reason("model.layers", repeated(R"({"type": "dense", "units": 3})", 16)),
              HasSubstr("at most 16 dense layers"));
  EXPECT_THAT(reason("model.layers", R"(["dense", "layer_norm"])"),
              HasSubstr("which it doesn't run after the last dense layer"));
  EXPECT_THAT(reason("model.layers", repeated(R"("tanh")", 33)),
              HasSubstr("at most 32 activation"));
}

}  // namespace
}  // namespace matchstick::test
