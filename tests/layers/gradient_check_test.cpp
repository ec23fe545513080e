#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

Spec dense(Index units) { return {"dense", {{"units", units}}}; }

std::string failures(const GradientReport& report) {
  std::string names;
  for (const GradientCheck& check : report.checks) names += check.passed ? "" : check.name + "; ";
  return names;
}

/// x times a factor that is learnt, with derivatives that can be made wrong.
class Faulty final : public Layer {
 public:
  Faulty(Spec spec, Index width) : spec_(std::move(spec)), width_(width) {}
  Index output_width() const override { return width_; }
  bool supports(Device /*device*/, Scalar scalar) const override {
    return scalar == Scalar::float64;
  }
  std::vector<ParameterShape> parameters() const override { return {{"factor", {1}}}; }
  void forward(const Pass& pass) override {
    ops::multiply(pass.stream, pass.output, pass.input, pass.parameters[0]);
  }
  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    ops::multiply(pass.stream, input_gradient, output_gradient, pass.parameters[0]);
    ops::affine(pass.stream, input_gradient, spec_.number("input_fault"), 0);
  }
  void parameter_gradients(const Pass& pass, ConstView output_gradient,
                           std::span<const View> gradients) override {
    terms_ = Buffer(pass.stream.device(), Scalar::float64, pass.input.rows, width_);
    ops::multiply(pass.stream, terms_.view(), pass.input, output_gradient);
    ops::sum(pass.stream, gradients[0], terms_.view());
    ops::divide(pass.stream, gradients[0], gradients[0], spec_.number("factor_fault"));
  }

 private:
  Spec spec_;
  Index width_;
  Buffer terms_;
};

Spec faulty(double input_fault, double factor_fault) {
  [[maybe_unused]] static const bool registered = [] {
    register_layer(
        "faulty", {{"input_fault", 1.0}, {"factor_fault", 1.0}},
        [](const Spec& spec, Index width) { return std::make_unique<Faulty>(spec, width); });
    return true;
  }();
  return {"faulty", {{"input_fault", input_fault}, {"factor_fault", factor_fault}}};
}

SUITE_ON_DEVICES(Gradients);

TEST_P(Gradients, OfEveryLayerWithEveryLossThatCanFollowIt) {
  const std::vector<Spec> losses{{"cross_entropy"},
                                 {"binary_cross_entropy"},
                                 {"mse"},
                                 {"mae"},
                                 {"huber", {{"delta", 0.3}}},
                                 {"custom_error", {{"false_off_scale", 2}, {"false_on_scale", 3}}}};
  const std::vector<Spec> layers{dense(3),  {"softsign_sigmoid"}, {"softsign"},
                                 {"tanh"},  {"sigmoid"},          {"relu"},
                                 {"swish"}, {"softmax"},          {"dropout"}};
  int endings = 0;
  for (const Spec& loss : losses) {
    for (const Spec& layer : layers) {
      const std::string& type = layer.type;
      bool can_end = true;
      if (loss.type == "cross_entropy") can_end = type == "dense" || type == "softmax";
      if (loss.type == "binary_cross_entropy") can_end = type == "dense" || type == "sigmoid";
      if (loss.type == "custom_error") can_end = type.ends_with("sigmoid") || type == "softmax";
      std::vector<Spec> network{dense(4), layer, dense(3), layer};
      if (!can_end) {
        EXPECT_REJECTS(check_gradients(network, loss, 2), "model.layers[3]: the loss " + loss.type);
        network.push_back({loss.type == "cross_entropy" ? "softmax" : "sigmoid"});
      }
      endings += can_end ? 1 : 0;
      const GradientReport report =
          check_gradients(network, loss, 2, {.device = device(), .samples = 6});
      EXPECT_TRUE(report.passed) << type << " with " << loss.type << ": " << failures(report);
    }
  }
  EXPECT_EQ(endings, 34);
}

/// These two are taken before any test registers a type.
const detail::Catalog built_in_layers = detail::layer_catalog();
const detail::Catalog built_in_losses = detail::loss_catalog();

TEST_P(Gradients, OfEverythingInTheRegistries) {
  const GradientCheckOptions options{.device = device(), .samples = 6};
  for (const auto& [type, entry] : built_in_layers) {
    Spec layer = detail::type_of({type}).sets_width ? Spec{type, {{"units", 3}}} : Spec{type};
    if (entry.holds_layers) layer.layers = {dense(3), {"tanh"}};
    EXPECT_EQ(failures(check_gradients({dense(3), layer, dense(2)}, {"mse"}, 2, options)), "")
        << type;
  }
  for (const auto& [type, entry] : built_in_losses) {
    std::vector<Spec> layers{dense(3)};
    if (detail::traits_of({type}).needs_probabilities) layers.push_back({"sigmoid"});
    EXPECT_EQ(failures(check_gradients(layers, {type}, 2, options)), "") << type;
  }
}

TEST_P(Gradients, AWrongDerivativeIsCaughtInItsOwnRow) {
  const auto check = [](const Spec& layer) {
    return check_gradients({dense(4), layer, {"tanh"}}, {"mse"}, 3,
                           {.device = device(), .samples = 8});
  };
  EXPECT_TRUE(check(faulty(1, 1)).passed);

  const GradientReport input = check(faulty(1.001, 1));
  EXPECT_FALSE(input.passed);
  EXPECT_EQ(failures(input), "layers[1] faulty; network with mse; ");
  EXPECT_THAT(input.checks[1].worst_place, testing::StartsWith("input["));

  const GradientReport factor = check(faulty(1, 2));
  EXPECT_EQ(factor.checks[1].worst_place, "factor[0, 0]");
  EXPECT_GT(factor.checks[1].worst_error, 0.1);
  EXPECT_FALSE(check(faulty(0, 1)).passed);
  EXPECT_FALSE(check(faulty(1, 0)).passed);  // an infinite gradient
}

TEST_P(Gradients, LargeLayersAreSampledAndTheirKinksDoNoHarm) {
  const GradientReport report =
      check_gradients({dense(700), {"relu"}, {"dropout"}, dense(300), {"relu"}, dense(1)}, {"mae"},
                      100, {.device = device(), .samples = 20});
  EXPECT_TRUE(report.passed) << failures(report);
  EXPECT_EQ(report.checks[0].checked, 60);
  EXPECT_EQ(report.checks.size(), 7);
}

/// Keeps x, but in column 0 gives max(x, the first x it saw), and so sits exactly on a kink there.
class Cornered final : public Layer {
 public:
  explicit Cornered(Index width) : width_(width) {}
  Index output_width() const override { return width_; }
  bool supports(Device device, Scalar /*scalar*/) const override { return !device.is_cuda(); }
  void forward(const Pass& pass) override {
    const ConstView x = pass.input.slice_columns(0, 1);
    if (corner_.view().empty()) {
      corner_ = Buffer({}, x.scalar, x.rows, 1);
      ops::copy(pass.stream, corner_.view(), x);
    }
    ops::copy(pass.stream, pass.output, pass.input);
    ops::max(pass.stream, pass.output.slice_columns(0, 1), x, corner_.view());
  }
  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    ops::copy(pass.stream, input_gradient, output_gradient);
  }

 private:
  Index width_;
  Buffer corner_;
};

TEST(GradientCheck, ValuesExactlyOnAKinkAreCountedAndLeftOut) {
  register_layer("cornered", {},
                 [](const Spec&, Index width) { return std::make_unique<Cornered>(width); });
  const GradientReport report = check_gradients({{"cornered"}}, {"mse"}, 3);
  EXPECT_TRUE(report.passed) << failures(report);
  EXPECT_EQ(report.checks[0].kinks, 5);
  EXPECT_EQ(report.checks[0].checked, 10);
  EXPECT_FALSE(check_gradients({{"cornered"}}, {"mse"}, 1).passed);  // nothing was checked
}

TEST(Layers, ANameIsRegisteredOnlyOnce) {
  EXPECT_REJECTS(register_layer("relu", {}, [](const Spec&, Index) { return nullptr; }),
                 R"(already a layer named "relu")");
}

TEST(Layers, OneThatLacksAScalarIsRefusedByName) {
  faulty(1, 1);
  const Config config =
      Config::parse(R"({"model": {"layers": ["faulty", "dense"]}, "loss": "mse"})");
  EXPECT_REJECTS(Trainer(config, StepPlan{2, 1, 1}),
                 R"(model.layers[0]: the layer "faulty" doesn't support float32 on cpu)");
}

}  // namespace
}  // namespace matchstick::test
