// Layers that are made of several primitives, and what the rest of the product reads from them.

#include <cmath>

#include "layers/internal/architecture.hpp"
#include "layers/internal/network.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/add.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/multiply.hpp"
#include "layers/internal/primitives/scale_shift.hpp"
#include "layers/internal/registry.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using namespace detail;

Spec dense(Index units) { return {"dense", {{"units", units}}}; }
Spec residual(std::vector<Spec> layers) { return {"residual", {}, std::move(layers)}; }

/// The outputs of a network with its starting parameters.
std::vector<double> outputs_of(Stream& stream, const std::vector<Spec>& layers,
                               const std::vector<double>& row) {
  Parameters parameters(make_architecture(layers, {"mse"}, std::ssize(row), {}), stream.device());
  parameters.initialize(stream, 0);
  Network network(parameters, {});
  const Network::Padded inputs = network.make_inputs(1);
  ops::copy(stream, inputs.view, upload(stream, Scalar::float32, 1, std::ssize(row), row).view());
  network.forward(stream, {inputs.view});
  return download(stream, network.outputs(stream, {inputs.view}));
}

SUITE_ON_DEVICES(Graphs);

TEST_P(Graphs, LayerNormStandardisesEachRow) {
  const double scale = 1 / std::sqrt(3.5 + 1e-5);
  EXPECT_TRUE(close(outputs_of(stream(), {{"layer_norm"}}, {1001, 1002, 1003, 1006}),
                    {-2 * scale, -scale, 0, 3 * scale}, 1e-6, 1e-6));
  EXPECT_THAT(outputs_of(stream(), {{"layer_norm"}}, {7, 7}), testing::ElementsAre(0, 0));
}

TEST_P(Graphs, AResidualBlockAddsItsInput) {
  EXPECT_THAT(outputs_of(stream(), {residual({{"relu"}})}, {-1, 2}), testing::ElementsAre(-1, 4));
  EXPECT_THAT(outputs_of(stream(), {residual({residual({{"relu"}})})}, {-1, 2}),
              testing::ElementsAre(-2, 6));
}

TEST_P(Graphs, GradientsFlowThroughSkipConnections) {
  const Spec block = residual({{"layer_norm"}, dense(5), {"relu"}, {"dropout"}, {"dense"}});
  // In the second, the ReLU follows a product whose output is also skipped forward.
  for (const auto& layers : {std::vector{block, dense(4), residual({block, {"tanh"}}), dense(2)},
                             std::vector{dense(4), residual({{"relu"}})}}) {
    EXPECT_TRUE(check_gradients(layers, {"mse"}, 3, {.device = device(), .samples = 8}).passed);
  }
}

/// Uses the primitives and the options that no built-in layer does.
Value build_gate(LayerBuilder& layer) {
  const Index width = layer.input_width();
  const Value logits =
      layer.add(primitive::Linear(width, width, {}), {layer.input}, width, "gate.");
  const Value gate =
      layer.add(primitive::Activation(activation_formula<activation::Sigmoid>), {logits});
  const Value scaled =
      layer.add(primitive::ScaleShift(width, 0.5, /*biased=*/false), {layer.input});
  const Value gated = layer.add(primitive::Multiply(), {gate, scaled});
  return layer.add(primitive::Add(-2), {layer.add(primitive::Multiply(), {gated, gated}), gated});
}

TEST_P(Graphs, ALayerOfPrimitivesNeedsNoGradientOfItsOwn) {
  if (!layer_catalog().contains("gate")) register_layer_type({.name = "gate", .build = build_gate});
  const GradientReport report =
      check_gradients({dense(4), {"gate"}}, {"mse"}, 3, {.device = device(), .samples = 8});
  EXPECT_TRUE(report.passed);
  EXPECT_EQ(report.checks[1].checked, 8 + 8 + 4 + 4);
}

TEST_P(Graphs, TheyTrainSaveAndLoad) {
  const Problem problem(Task::regression, 400, 6, 2);
  Config config = Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 16},
      {"type": "residual", "layers": ["layer_norm", {"type": "dense", "units": 24}, "relu", "dense"]},
      "dense"]}, "optimizer": {"type": "adam", "learning_rate": 0.01},
      "training": {"epochs": 30, "batch_size": 32}})");
  Trainer trainer(config.set("training.device", GetParam()), problem.data());
  const Summary summary = trainer.fit();
  EXPECT_GT(summary.validation->r2, 0.9);
  EXPECT_THAT(trainer.config().json(), HasSubstr("layer_norm"));

  const Folder folder;
  trainer.model().save(folder / "model.safetensors");
  EXPECT_THAT(folder.read("model.safetensors"), HasSubstr("layers.1.layers.3.weight"));
  EXPECT_EQ(Model::load(folder / "model.safetensors").predict(problem.inputs.view()),
            trainer.model().predict(problem.inputs.view()));
}

TEST(Graph, WrongUseIsRefusedWithItsPlace) {
  const auto build = [](const std::vector<Spec>& layers) {
    make_architecture(layers, {"mse"}, 3, 1);
  };
  EXPECT_REJECTS(build({dense(4), residual({dense(5)}), {"dense"}}),
                 "model.layers[1]: a residual block must keep its width");
  EXPECT_REJECTS(build({residual({}), {"dense"}}), "model.layers[0].layers: must have at least");
  EXPECT_REJECTS(build({residual({{"rellu"}})}), "model.layers[0].layers[0].type");
  EXPECT_REJECTS(build({{"relu", {}, {{"relu"}}}}), "holds no other layers");
  EXPECT_REJECTS(build({{"dense"}, {"layer_norm"}}), "model.layers[1]: layer_norm");
  EXPECT_REJECTS(Config::parse(R"({"model": {"layers": [{"type": "residual"}]}})"),
                 "model.layers[0].layers: is missing");
}

TEST(Graph, TheOutputRangeFollowsAllTheLastLayers) {
  const auto range = [](const std::vector<Spec>& layers) {
    const Interval found = output_range(layers);
    return std::pair(found.low, found.high);
  };
  constexpr double infinity = INFINITY;
  EXPECT_EQ(range({{"sigmoid"}, {"dropout"}}), std::pair(0.0, 1.0));
  EXPECT_EQ(range({{"sigmoid"}, {"relu"}}), std::pair(0.0, 1.0));
  EXPECT_EQ(range({{"relu"}, {"sigmoid"}}), std::pair(0.5, 1.0));
  EXPECT_EQ(range({{"relu"}, {"swish"}}), std::pair(0.0, infinity));
  EXPECT_EQ(range({{"sigmoid"}, {"dense"}}), std::pair(-infinity, infinity));
}

}  // namespace
}  // namespace matchstick::test
