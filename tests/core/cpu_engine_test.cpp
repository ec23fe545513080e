#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cfenv>
#include <matchstick/kernels/copy.hpp>
#include <numeric>
#include <random>

#include "core/src/config/settings.hpp"
#include "core/src/engine/cpu_weight_pass.hpp"
#include "layers/internal/cpu_inference.hpp"
#include "tests/kernels/instruction_sets.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

/// A seeded network of any of the layers, with its loss, its optimizer and some rows.
class RandomTraining {
 public:
  explicit RandomTraining(unsigned seed) : dice_(seed) {
    const bool is_wide = seed % 4 == 0;  // Such a network has whole panels, and no shards.
    const Task task = one_of({Task::classification, Task::regression, Task::multilabel});
    std::vector<std::string> layers;
    const bool encodes = seed % 3 == 1;
    if (encodes) layers.push_back(encoding(/*is_grid=*/seed % 2 == 0));
    if (below(4) == 0) layers.push_back(step());
    for (Index i = is_wide ? 2 : below(3); i > 0; --i) {
      layers.push_back(dense(is_wide ? 128 + below(20) : 4 + below(40)));
      for (Index steps = one_of({0, 1, 1, 2, 3}); steps > 0; --steps) layers.push_back(step());
      if (below(4) == 0) layers.emplace_back(R"("layer_norm")");
      if (below(3) == 0) layers.push_back(residual());
    }
    const Index batch_size = is_wide ? one_of({7, 33}) : one_of({1, 2, 17, 129, 200, 300});
    const char* loss = task == Task::classification ? "cross_entropy"
                       : task == Task::multilabel   ? "binary_cross_entropy"
                                                    : one_of({"mse", "huber"});
    // Adam's epsilon is large, or it would blow a gradient's last bits up to a whole step.
    // So would SGD on a row or two, unless its steps are small.
    const char* optimizer =
        one_of({batch_size > 2 ? R"("sgd", "learning_rate": 0.02, "momentum": 0.9)"
                               : R"("sgd", "learning_rate": 0.002, "momentum": 0.9)",
                R"("adam", "epsilon": 1e-2, "clip_value": 0.01)",
                R"("adamw", "epsilon": 1e-2, "decay_biases": false)"});
    layers.emplace_back(R"("dense")");
    json = fmt::format(R"({{"data": {{"validation": 0}}, "model": {{"layers": [{}]}}, "loss": "{}",
      "optimizer": {{"type": {}, "weight_decay": 0.1}}, "schedule": "constant",
      "training": {{"epochs": 1, "batch_size": {}, "device": "cpu"}}}})",
                       fmt::join(layers, ", "), loss, optimizer, batch_size);
    const Index inputs = 1 + below(encodes ? 3 : 70);
    const Index outputs = one_of({2, 3, 7, 18});
    // The last batch is a short one.
    problem.emplace(task, std::max<Index>(2 * batch_size + batch_size / 3, 20), inputs, outputs);
  }

  /// Gives the trained weights, and then the mean loss on the way.
  std::vector<double> train(const std::string& engine, int threads,
                            const std::string& precision = "fp32") const {
    Config config = Config::parse(json);
    config.set("training.engine", engine).set("training.threads", std::to_string(threads));
    Trainer trainer(config.set("training.precision", precision), problem->data());
    double loss = 0;
    trainer.on_epoch([&](const EpochReport& report) { loss = report.loss; });
    trainer.fit();
    std::vector<double> results = weights_of(trainer.model());
    results.push_back(loss);
    return results;
  }

  std::string json;
  std::optional<Problem> problem;

 private:
  Index below(Index count) { return static_cast<Index>(dice_() % count); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  static std::string dense(Index units) {
    return fmt::format(R"({{"type": "dense", "units": {}}})", units);
  }
  std::string step() {
    constexpr const char* dropout = R"({"type": "dropout", "rate": 0.25})";
    if (below(2) == 0) return one_of({R"("relu")", dropout});
    return one_of({R"("tanh")", R"("swish")", R"("softsign")", R"("sigmoid")", R"("gelu")",
                   R"("softsign_sigmoid")", R"("leaky_relu")", R"("softplus")",
                   R"({"type": "sine", "frequency": 2})", R"("softsign_sigmoid", "exp")"});
  }
  std::string encoding(bool is_grid) {
    return is_grid ? fmt::format(R"({{"type": "hash_grid", "levels": {}}})", 1 + below(3))
                   : fmt::format(R"({{"type": "fourier", "frequencies": {}}})", 1 + below(4));
  }
  std::string residual() {
    const std::string first = below(2) == 0 ? step() : one_of({R"("layer_norm")", R"("softmax")"});
    const std::string inner = dense(3 + below(20)) + ", " + step() + R"(, "dense")";
    return fmt::format(R"({{"type": "residual", "layers": [{}]}})",
                       one_of({inner, first + ", " + inner, first}));
  }

  std::mt19937 dice_;
};

detail::Architecture architecture_of(const std::string& json, Index inputs, Index outputs) {
  const detail::Settings settings = detail::read_settings(json, ".");
  return detail::make_architecture(settings.layers, *settings.loss, inputs, outputs);
}

SUITE_ON_INSTRUCTION_SETS(CpuEngine);

TEST_P(CpuEngine, RandomNetworksTrainAsOnTheLayeredEngine) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const RandomTraining training(seed + 100 * GetParam());
    EXPECT_TRUE(close(training.train("fused", 2), training.train("layered", 1), 1e-4, 2e-6))
        << training.json;
  }
}

TEST_P(CpuEngine, EncodingsFrozenLayersAndClippingTrainAsOnTheLayeredEngine) {
  const Problem problem(Task::regression, 700, 2, 3);
  for (const auto& [first, loss, clip_norm] :
       {std::tuple{R"({"type": "hash_grid", "levels": 3})", "quantile", "0.05"},
        {R"({"type": "fourier", "frequencies": 3})", "relative_mse", "0.05"},
        {R"("exp")", "mse", "null"}}) {
    Config config = Config::parse(
        fmt::format(R"({{"model": {{"layers": [{}, {{"type": "dense", "units": 19}}, "gelu",
        {{"type": "dense", "units": 7, "frozen": true}}, "leaky_relu", {{"type": "sine", "frequency": 2}}, "softplus", "dense"]}},
        "optimizer": {{"type": "sgd", "learning_rate": 0.02}}, "loss": "{}",
        "training": {{"epochs": 2, "batch_size": 300, "device": "cpu", "threads": 2, "precision": "fp32"}}}})",
                    first, loss));
    const auto trained_on = [&, limit = clip_norm](const char* engine) {
      Trainer trainer(config.set("optimizer.clip_norm", limit).set("training.engine", engine),
                      problem.data());
      trainer.fit();
      return weights_of(trainer.model());
    };
    EXPECT_TRUE(close(trained_on("fused"), trained_on("layered"), 1e-4, 2e-6)) << first;
  }
}

TEST_P(CpuEngine, PredictionsAreThoseOfTheLayeredNetwork) {
  Stream stream({}, Threads{3});
  for (unsigned seed = 0; seed < 8; ++seed) {
    const RandomTraining training(seed);
    const Index width = training.problem->inputs.view().columns;
    const detail::Architecture architecture = architecture_of(training.json, width, 5);
    detail::Parameters parameters(architecture, Device::cpu());
    ops::random_uniform(stream, parameters.flat(), {seed}, -0.2, 0.2);
    detail::CpuInference inference(parameters);
    for (const Index rows : {1, 5, 270}) {
      Buffer inputs({}, Scalar::float32, rows, width);
      Buffer outputs({}, Scalar::float32, rows, 5);
      Buffer logits({}, Scalar::float32, rows, 5);
      ops::random_uniform(stream, inputs.view(), {1}, -1, 1);
      inference.run(stream, parameters.flat(), inputs.view(), outputs.view(), logits.view());
      detail::Network network(parameters, {.max_rows = rows});
      const detail::Batch batch{inputs.view()};
      network.forward(stream, batch);
      EXPECT_TRUE(close(download(stream, logits.view()),
                        download(stream, network.before_loss(batch)), 1e-5, 2e-6));
      EXPECT_TRUE(close(download(stream, outputs.view()),
                        download(stream, network.outputs(stream, batch)), 1e-5, 2e-6));
    }
  }
}

TEST_P(CpuEngine, TheNumberOfThreadsChangesNoBit) {
  // The first network has no shards, and the second's first layer is divided by units. The third
  // has short shards, and the fourth has long ones.
  for (const auto& [inputs, units, batch_size] :
       {std::tuple{5, 150, 100}, {300, 110, 40}, {5, 60, 300}, {5, 9, 9'000}}) {
    RandomTraining training(1);
    training.json = fmt::format(R"({{"data": {{"validation": 0}}, "model": {{"layers": [
      {{"type": "dense", "units": {0}}}, "swish", {{"type": "dropout", "rate": 0.3}},
      {{"type": "dense", "units": {0}}}, "relu", "dense"]}},
      "training": {{"epochs": 1, "batch_size": {1}, "device": "cpu"}}}})",
                                units, batch_size);
    training.problem.emplace(Task::classification, batch_size + 77, inputs, 3);
    const std::vector<double> alone = training.train("fused", 1);
    EXPECT_EQ(training.train("fused", 5), alone) << units;
    EXPECT_TRUE(close(training.train("layered", 1), alone, 1e-3, 1e-4)) << units;
    if (detail::bf16_kernels() == nullptr) continue;
    EXPECT_EQ(training.train("fused", 5, "bf16"), training.train("fused", 1, "bf16")) << units;
  }
}

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  const auto square = [](double x, double y) { return (x - y) * (x - y); };
  return std::sqrt(std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(), square));
}

TEST(CpuBf16, RandomNetworksTrainAsWithRoundedOperands) {
  SKIP_WITHOUT_BF16();
  const detail::VectorKernels& usual = detail::vector_kernels();
  detail::VectorKernels rounding = usual;
  rounding.multiply = multiply_rounded;
  for (unsigned seed = 0; seed < 12; ++seed) {
    const RandomTraining training(seed);
    detail::use_vector_kernels(rounding);
    const std::vector<double> expected = training.train("fused", 1);
    detail::use_vector_kernels(usual);
    // The order of a sum can tip a later rounding, so a few values differ by bf16's last bit.
    EXPECT_LT(distance(training.train("fused", 2, "bf16"), expected),
              distance(training.train("fused", 2), expected) / 4)
        << training.json;
  }
}

TEST(CpuTraining, TakesBf16OnlyWhereItIsFastAndHarmless) {
  const auto chosen = [](Task task, const std::string& key, const std::string& value) {
    Config config = Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 128}, "relu",
      "dense"]}, "training": {"epochs": 1, "device": "cpu"}})");
    return Trainer(config.set(key, value), Problem(task, 200, 40, 2).data()).fit().precision;
  };
  const std::string fastest = detail::bf16_kernels() != nullptr ? "bf16" : "fp32";
  EXPECT_EQ(chosen(Task::classification, "training.precision", "auto"), fastest);
  EXPECT_EQ(chosen(Task::classification, "training.precision", "fp32"), "fp32");
  EXPECT_EQ(chosen(Task::classification, "training.engine", "layered"), "fp32");
  EXPECT_EQ(chosen(Task::regression, "training.engine", "fused"), "fp32");
  EXPECT_EQ(chosen(Task::regression, "training.precision", "bf16"), fastest);
}

TEST(CpuBf16, IsNotTakenWhereFloat32SkipsMostOfTheWork) {
  SKIP_WITHOUT_BF16();
  const auto chosen = [](int categories) {
    const Folder folder;
    folder.write("t.csv", table_text("shop,y", 2'000, [&](int i) {
                   return fmt::format("shop{},{}", i % categories, i % 3 == 0 ? "yes" : "no");
                 }));
    const Config config = Config::parse(R"({"data": {"train": "t.csv", "target": "y",
      "preprocess": "standard"}, "model": {"layers": [{"type": "dense", "units": 128}, "relu",
      {"type": "dense", "units": 64}, "dense"]}, "training": {"epochs": 1, "device": "cpu"}})",
                                        folder.path());
    return Trainer(config).fit().precision;
  };
  EXPECT_EQ(chosen(5), "bf16");
  EXPECT_EQ(chosen(600), detail::bf16_kernels()->relative_peak > 2 ? "bf16" : "fp32");
}

TEST(CpuWeightPass, StoredGradientsGiveTheSameUpdate) {
  const std::string json = R"({"model": {"layers": [{"type": "dense", "units": 20}, "layer_norm",
    "tanh", "dense"]}, "loss": "mse", "optimizer": "adamw", "schedule": "constant"})";
  const detail::Settings settings = detail::read_settings(json, ".");
  const detail::Architecture architecture = architecture_of(json, 7, 3);
  Stream stream;
  for (const Index rows : {30, 200}) {
    const auto after_a_step = [&](bool stores) {
      detail::Parameters parameters(architecture, Device::cpu());
      parameters.initialize(stream, 1);
      detail::Optimizer optimizer({settings.optimizer}, {settings.schedule, 1, 1}, parameters);
      const detail::CpuLayout layout(architecture.graph, rows);
      detail::CpuWeightPass pass(parameters, optimizer, layout, rows);
      detail::BlockNetwork network(parameters, rows, &pass.kept_rows());
      const detail::RowBlock batch{0, rows, detail::strided(parameters.flat()).data};
      ops::random_uniform(stream, network.value(batch, 0), {2});
      network.forward(batch);
      ops::random_uniform(stream, network.gradient(batch, architecture.graph.nodes.size()), {3});
      network.backward(batch);
      if (layout.shards > 0) pass.add_to_shards(network, batch);
      const std::vector<double> before = download(stream, parameters.flat());
      if (stores) {
        pass.take_gradients(stream, network, batch, 1);
        EXPECT_EQ(download(stream, parameters.flat()), before);
        pass.apply_gradients(stream, optimizer.next_step());
      } else {
        pass.take_step(stream, network, batch, 1, optimizer.next_step());
      }
      EXPECT_NE(download(stream, parameters.flat()), before);
      return download(stream, parameters.flat());
    };
    EXPECT_TRUE(close(after_a_step(true), after_a_step(false), 1e-6, 1e-9));
  }
}

TEST(CpuTraining, LeavesTheCallersFloatingPointModeAsItWas) {
  const RandomTraining training(2);
  ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
  training.train("auto", 2);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding, FE_UPWARD);
  const volatile float small = 1e-30F;
  EXPECT_GT(small * 1e-10F, 0);
}

}  // namespace
}  // namespace matchstick::test
