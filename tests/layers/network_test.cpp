#include "layers/internal/network.hpp"

#include <cmath>
#include <numeric>

#include "layers/internal/losses.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::Precision;

Spec dense(Index units) { return {"dense", {{"units", units}}}; }

struct LossResult {
  std::vector<double> losses;
  std::vector<double> gradient;
};

LossResult loss_of(Stream& stream, const std::string& loss, const std::vector<double>& logits,
                   double label) {
  const Buffer outputs = upload(stream, Scalar::float32, 1, std::ssize(logits), logits);
  const Buffer classes = upload(stream, Scalar::int32, 1, 1, {label});
  Buffer losses(stream.device(), Scalar::float64, 1, 1);
  Buffer gradient(stream.device(), Scalar::float32, 1, std::ssize(logits));
  detail::compute_loss(stream, detail::formula_of({loss, {{"label_smoothing", 0.0}}}),
                       {outputs.view(), classes.view(), losses.view(), gradient.view()});
  return {download(stream, losses.view()), download(stream, gradient.view())};
}

SUITE_ON_DEVICES(Losses);

TEST_P(Losses, ExtremeLogitsGiveExactResults) {
  const LossResult wrong = loss_of(stream(), "cross_entropy", {-431, 279, 427}, 0);
  EXPECT_EQ(wrong.losses[0], 858);
  EXPECT_THAT(wrong.gradient, testing::ElementsAre(-1, 0, 1));

  const LossResult even = loss_of(stream(), "cross_entropy", {-1000, -1000}, 1);
  EXPECT_NEAR(even.losses[0], std::log(2), 1e-7);
  EXPECT_THAT(even.gradient, testing::ElementsAre(0.5, -0.5));

  const LossResult binary = loss_of(stream(), "binary_cross_entropy", {-500}, 1);
  EXPECT_EQ(binary.losses[0], 500);
  EXPECT_THAT(binary.gradient, testing::ElementsAre(-1));
}

TEST_P(Losses, AClassOutOfRangeGivesNan) {
  for (const double label : {-1, 3}) {
    EXPECT_TRUE(std::isnan(loss_of(stream(), "cross_entropy", {1, 2, 3}, label).losses[0]));
  }
}

/// All parameter gradients of one batch, and the sum of the magnitudes in their padded buffer.
std::pair<std::vector<double>, double> gradients_of(Stream& stream, const std::vector<Spec>& layers,
                                                    Precision precision, Index padding,
                                                    Index rows = 33) {
  const auto architecture = detail::make_architecture(layers, {"mse"}, 5, 3);
  detail::Parameters parameters(architecture, stream.device(), Scalar::float32, padding);
  parameters.initialize(stream, 1);
  detail::Network network(parameters, {rows + 7, precision, true});
  network.round_parameters(stream);
  const auto inputs = network.make_inputs(rows);
  ops::random_uniform(stream, inputs.view, {2}, -1, 1);
  const Buffer targets = upload(stream, Scalar::float32, rows, 3, random_values(rows * 3, 3));
  Buffer losses(stream.device(), Scalar::float64, rows, 1);
  const detail::Batch batch{inputs.view, targets.view(), true};
  network.forward(stream, batch);
  network.loss(stream, batch, losses.view());

  std::vector<double> all;
  for (std::size_t i = architecture.graph.nodes.size(); i-- > 0;) {
    network.parameter_gradients(stream, batch, i);
    network.backward(stream, batch, i);
    for (const View& view : parameters.views(i, network.gradients())) {
      std::ranges::copy(download(stream, view), std::back_inserter(all));
    }
  }
  double magnitude = 0;
  for (const double value : download(stream, network.gradients())) magnitude += std::abs(value);
  return {all, magnitude};
}

SUITE_ON_DEVICES(Networks);

void expect_only_rounding(Stream& stream, const std::vector<Spec>& layers) {
  Stream cpu;
  const std::vector<double> expected = gradients_of(cpu, layers, Precision::full, 1).first;
  const double size =
      std::sqrt(std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
  for (const auto& [precision, tolerance] : {std::pair{Precision::full, 1e-6},
                                             {Precision::tf32, 0x1p-10},
                                             {Precision::bf16, 0x1p-7},
                                             {Precision::fp16, 0x1p-10}}) {
    const auto [gradients, padded_magnitude] = gradients_of(stream, layers, precision, 8);
    EXPECT_TRUE(close(gradients, expected, 0, tolerance * size)) << tolerance;
    double magnitude = 0;
    for (const double value : gradients) magnitude += std::abs(value);
    EXPECT_NEAR(padded_magnitude, magnitude, 1e-12);
  }
}

TEST_P(Networks, PaddingAndPrecisionChangeGradientsOnlyByRounding) {
  // The sigmoid is not 0 at 0, so it would show in padding that it touched.
  expect_only_rounding(stream(), {dense(17),
                                  {"sigmoid"},
                                  {"dropout"},
                                  dense(26),
                                  {"softmax"},
                                  dense(1),
                                  {"swish"},
                                  dense(3),
                                  {"tanh"}});
}

TEST_P(Networks, ALargeBatchSumsItsBiasesInStripsToTheSameGradients) {
  const std::vector<Spec> layers{dense(9), {"relu"}, dense(3), {"relu"}};
  for (const Precision precision : {Precision::bf16, Precision::fp16}) {
    // Strips need the padding.
    EXPECT_TRUE(close(gradients_of(stream(), layers, precision, 8, 4099).first,
                      gradients_of(stream(), layers, precision, 1, 4099).first, 0, 1e-5));
  }
}

TEST_P(Networks, PaddingAndPrecisionAreAsHarmlessAcrossSkipConnections) {
  const Spec block{"residual", {}, {{"layer_norm"}, dense(9), {"swish"}, {"dense"}}};
  expect_only_rounding(stream(), {block, dense(17), block, {"layer_norm"}, dense(3)});
  // The values that skip the last product must have the type of its output.
  expect_only_rounding(stream(), {dense(3), block});
}

TEST(Initialization, KeepsTheSignalThroughADeepNetwork) {
  Stream stream;
  for (const char* activation : {"relu", "tanh", "softsign", "swish"}) {
    std::vector<Spec> layers;
    for (int i = 0; i < 5; ++i)
      layers.insert(layers.end(), {dense(200), {"dropout"}, {activation}});
    layers.push_back(dense(200));
    detail::Parameters parameters(detail::make_architecture(layers, {"mse"}, 200, {}), {});
    parameters.initialize(stream, 0);
    detail::Network network(parameters, {50});
    const auto inputs = network.make_inputs(50);
    ops::random_uniform(stream, inputs.view, {1}, -std::sqrt(3), std::sqrt(3));
    network.forward(stream, {inputs.view});
    const std::vector<double> out = download(stream, network.outputs(stream, {inputs.view}));
    const double deviation =
        std::sqrt(std::inner_product(out.begin(), out.end(), out.begin(), 0.0) / 1e4);
    const bool is_relu = std::string_view(activation) == "relu";
    EXPECT_GT(deviation, is_relu ? 0.7 : 0.1) << activation;
    EXPECT_LT(deviation, 1.4) << activation;
  }
}

}  // namespace
}  // namespace matchstick::test
