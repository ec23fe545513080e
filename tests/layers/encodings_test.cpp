// The layers that encode coordinates, and the activations that suit them.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "layers/internal/network.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

Config with_layers(const std::string& layers, const std::string& device) {
  return Config::parse(R"({"loss": "mse", "optimizer": {"learning_rate": 0.01, "epsilon": 1e-12},
                           "data": {"validation": 0}})")
      .set("model.layers", layers)
      .set("training.device", device);
}

constexpr const char* small_grid =
    R"([{"type": "hash_grid", "levels": 4, "log2_size": 7, "base_resolution": 4, "growth": 2},
        {"type": "dense", "units": 16}, "relu", "dense"])";

SUITE_ON_DEVICES(Encodings);

TEST_P(Encodings, FourierGivesSinesAndCosinesOverItsRange) {
  Trainer trainer(
      with_layers(R"([{"type": "fourier", "frequencies": 2, "low": 10, "high": 18}, "dense"])",
                  GetParam()),
      StepPlan{1, 1, 1});
  const std::vector<float> weights = tensors_of(trainer.model()).at("layers.1.weight").values;
  const double half = std::numbers::sqrt2 / 2;
  EXPECT_NEAR(trainer.model(device()).predict(std::vector{12.0F})[0],
              half * weights[0] + half * weights[1] + weights[2], 1e-6);
}

TEST_P(Encodings, TheyScaleTheirInputsFromTheTrainingRange) {
  std::vector<float> wave(256);
  for (std::size_t i = 0; i < wave.size(); ++i) wave[i] = std::sin(0.2F * static_cast<float>(i));
  for (
      const char* layers :
      {small_grid,
       R"([{"type": "fourier", "frequencies": 6}, {"type": "dense", "units": 16}, "relu", "dense"])"}) {
    for (const char* preprocess : {"auto", "none"}) {
      std::vector<float> places(wave.size());
      for (std::size_t i = 0; i < wave.size(); ++i) places[i] = 5000 + 30 * static_cast<float>(i);
      const Config config = with_layers(layers, GetParam())
                                .set("data.preprocess", preprocess)
                                .set("training.epochs", "60")
                                .set("training.batch_size", "64");
      Trainer trainer(config, Data{{places.data(), 256, 1}, {wave.data(), 256, 1}});
      EXPECT_GT(trainer.fit().train.r2, 0.9) << layers << preprocess;
    }
  }
}

TEST_P(Encodings, AGridRepeatsBitForBitThoughManyPointsShareItsRows) {
  const Problem problem(Task::regression, 4096, 2, 1);
  const auto trained = [&](const char* precision) {
    Trainer trainer(with_layers(small_grid, GetParam())
                        .set("training.epochs", "3")
                        .set("training.batch_size", "4096")
                        .set("training.precision", precision),
                    problem.data());
    trainer.fit();
    return weights_of(trainer.model());
  };
  for (const char* precision : {"fp32", "bf16", "fp16"})
    EXPECT_EQ(trained(precision), trained(precision));
}

TEST_P(Encodings, AGridsGradientsHoldInEveryDimension) {
  const Spec grid{"hash_grid",
                  {{"levels", 3}, {"log2_size", 5}, {"base_resolution", 2}, {"features", 3}}};
  for (Index inputs = 1; inputs <= 4; ++inputs) {
    EXPECT_TRUE(check_gradients({grid, {"dense", {{"units", 2}}}}, {"mse"}, inputs,
                                {.device = device(), .samples = 12})
                    .passed)
        << inputs;
  }
}

using EncodingsOnGpu = OnGpu;

TEST_F(EncodingsOnGpu, TheFusedEngineTrainsAnEncodingAsTheLayeredOneDoes) {
  constexpr const char* fourier =
      R"([{"type": "fourier", "frequencies": 3}, {"type": "dense", "units": 16}, "relu", "dense"])";
  // The first has many steps in a chunk, and the second takes the kernels for large batches.
  for (const auto& [rows, batch_size] : {std::pair{1'000, 99}, {50'000, 17'001}}) {
    const Problem problem(Task::regression, rows, 2, 2);
    for (const char* layers : {small_grid, fourier}) {
      const auto trained = [&, batch = batch_size](const char* engine, const char* precision) {
        Trainer trainer(
            with_layers(layers, "cuda")
                .set("optimizer", R"({"type": "sgd", "learning_rate": 0.05, "momentum": 0.5})")
                .set("training.epochs", "3")
                .set("training.batch_size", std::to_string(batch))
                .set("training.engine", engine)
                .set("training.precision", precision),
            problem.data());
        trainer.fit();
        const std::vector<double> fitted = weights_of(trainer.model());
        trainer.step(problem.inputs.view().slice_rows(0, 50),
                     problem.targets.view().slice_rows(0, 50));
        return std::pair(fitted, weights_of(trainer.model()));
      };
      const auto expected = trained("layered", "fp32");
      const auto fp16 = trained("fused", "fp16");
      const auto bf16 = trained("fused", "bf16");
      // The grid's table moves by only about 0.03, or by 0.002 in the few large steps.
      const double tolerance = layers == fourier ? 0x1p-6 : rows == 1'000 ? 0x1p-9 : 0x1p-12;
      EXPECT_TRUE(close(fp16.first, expected.first, 0, std::min(tolerance, 0x1p-8)))
          << rows << layers;
      EXPECT_TRUE(close(bf16.first, expected.first, 0, tolerance)) << rows << layers;
      // In a step on so few rows, one ReLU that rounds to the other side can outweigh that.
      EXPECT_TRUE(close(fp16.second, expected.second, 0, 0x1p-8)) << rows << layers;
      EXPECT_TRUE(close(bf16.second, expected.second, 0, 0x1p-6)) << rows << layers;
      EXPECT_EQ(trained("fused", "fp16"), fp16) << rows << layers;
    }
  }
}

TEST_F(EncodingsOnGpu, TheKernelsForLargeBatchesAgreeWithTheGeneralOnesAndRepeat) {
  constexpr Index rows = 20'011;
  Stream stream(Device::cuda());
  for (const auto& [inputs, features] : {std::pair<Index, Index>{1, 4}, {2, 2}, {3, 2}, {4, 3}}) {
    const Spec spec{"hash_grid", {{"levels", 5}, {"growth", 2.0}, {"features", features}}};
    const auto architecture =
        detail::make_architecture({spec, {"dense", {{"units", 1}}}}, {"mse"}, inputs, 1);
    const auto grid = architecture.graph.nodes[1].primitive->tuned(
        {.device = stream.device(), .with_gradients = true});
    const auto random = [&](Scalar scalar, Index height, Index width) {
      return upload(stream, scalar, height, width, random_values(height * width, height, -0.1, 1));
    };
    const Index width = 5 * features;
    const Buffer points = random(Scalar::float32, rows, inputs);
    const Buffer table = random(Scalar::float32, grid->parameters()[0].dimensions[0], features);
    Buffer gradient = random(Scalar::float16, rows, width);
    const auto run = [&](bool column_major) {
      Buffer values(stream.device(), Scalar::float16, rows, width);
      Buffer table_gradient(stream.device(), Scalar::float32, table.view().rows, features);
      const View out = column_major ? values.view().strided(1, rows) : values.view();
      const std::array operands{points.view(), table.view()};
      const detail::PrimitivePass pass{stream, {operands.data(), 1}, out, {&operands[1], 1}, true,
                                       {}};
      grid->forward(pass);
      const std::vector<double> outputs = download(stream, out);
      ops::copy(stream, out, gradient.view());
      grid->parameter_gradients(pass, out, std::array{table_gradient.view()});
      return std::pair{outputs, download(stream, table_gradient.view())};
    };
    const auto general = run(false);
    const auto shared = run(true);
    EXPECT_TRUE(close(shared.first, general.first, 0, 0x1p-10)) << inputs;
    EXPECT_TRUE(close(shared.second, general.second, 1e-5, 1e-4)) << inputs;
    EXPECT_NE(shared.second, general.second);  // They round differently, so both kinds did run.
    EXPECT_EQ(run(true), shared);

    ops::fill(stream, gradient.view().slice_rows(rows - 1, 1), INFINITY);
    EXPECT_TRUE(
        std::ranges::none_of(run(true).second, [](double sum) { return std::isfinite(sum); }));
  }
}

TEST(Encoding, ColumnsThatRepeatAreNotBinnedBeforeAGrid) {
  const std::string pixels = table_text(
      "a,b,y", 900, [](int i) { return fmt::format("{},{},{}.5", i % 30, i / 30, i % 7); });
  EXPECT_GT(plan_for(pixels).architecture.inputs(), 4);
  EXPECT_EQ(plan_for(pixels, {R"(model.layers=["hash_grid", "dense"])"}).architecture.inputs(), 2);
}

TEST(Encoding, WrongUseIsRefusedWithThePlaceAndARemedy) {
  const auto make = [](const char* layers, Index inputs) {
    Trainer(with_layers(layers, "cpu"), StepPlan{inputs, 1, 1});
  };
  EXPECT_REJECTS(make(R"(["hash_grid", "dense"])", 50),
                 "model.layers[0]: a hash grid takes 1 to 4 inputs, but has 50; name the columns");
  EXPECT_REJECTS(make(R"([{"type": "hash_grid", "growth": 9}, "dense"])", 2),
                 "lower levels or growth");
  EXPECT_REJECTS(make(R"([{"type": "fourier", "low": 1}, "dense"])", 2),
                 "model.layers[0].high: must be above low");
  EXPECT_REJECTS(make(R"([{"type": "sine", "frequency": 0}, "dense"])", 2),
                 "model.layers[0].frequency");
}

TEST(Encoding, SineLayersStartAsSirensDo) {
  Trainer trainer(
      with_layers(
          R"([{"type": "dense", "units": 64}, "sine", {"type": "dense", "units": 64}, "sine", "dense"])",
          "cpu"),
      StepPlan{2, 1, 1});
  const auto tensors = tensors_of(trainer.model());
  const auto largest = [&](const char* name) { return std::ranges::max(tensors.at(name).values); };
  EXPECT_NEAR(largest("layers.0.weight"), 1.0 / 2, 0.02);
  EXPECT_NEAR(largest("layers.2.weight"), std::sqrt(6.0 / 64) / 30, 1e-4);
}

}  // namespace
}  // namespace matchstick::test
