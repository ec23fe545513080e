// Registers a layer type, checks its gradients, and trains a config that names it.

#include <iostream>
#include <matchstick/matchstick.hpp>

namespace ms = matchstick;

/// Multiplies each column by a factor that is learnt.
class Gain final : public ms::Layer {
 public:
  Gain(const ms::Spec& spec, ms::Index width) : width_(width), start_(spec.number("start")) {}

  ms::Index output_width() const override { return width_; }
  bool supports(ms::Device /*device*/, ms::Scalar scalar) const override {
    return scalar != ms::Scalar::bfloat16;
  }
  std::vector<ms::ParameterShape> parameters() const override { return {{"factor", {width_}}}; }

  void initialize(ms::Stream& stream, std::span<const ms::View> parameters,
                  const ms::RandomKey& /*random*/) override {
    ms::ops::fill(stream, parameters[0], start_);
  }

  void forward(const ms::Pass& pass) override {
    ms::ops::multiply(pass.stream, pass.output, pass.input, factors(pass));
  }

  void backward(const ms::Pass& pass, ms::ConstView output_gradient,
                ms::View input_gradient) override {
    ms::ops::multiply(pass.stream, input_gradient, output_gradient, factors(pass));
  }

  void parameter_gradients(const ms::Pass& pass, ms::ConstView output_gradient,
                           std::span<const ms::View> gradients) override {
    for (ms::Index i = 0; i < width_; ++i) {
      ms::ops::matvec(pass.stream, gradients[0].slice_columns(i, 1),
                      pass.input.slice_columns(i, 1).transposed(),
                      output_gradient.slice_columns(i, 1));
    }
  }

 private:
  ms::ConstView factors(const ms::Pass& pass) const {
    return pass.parameters[0].broadcast(pass.input.rows, width_);
  }

  ms::Index width_;
  double start_;
};

int main() try {
  ms::register_layer(
      "gain", {{.name = "start", .fallback = 1.0}},
      [](const ms::Spec& spec, ms::Index width) { return std::make_unique<Gain>(spec, width); });
  const bool correct = ms::check_gradients({{"gain"}, {"tanh"}}, {"mse"}, 4).passed;

  const std::vector<float> inputs{1, 2, 3, 4};
  const std::vector<float> targets{3, 6, 9, 12};
  ms::Trainer trainer(ms::Config::parse(R"({
    "model": {"layers": [{"type": "gain", "start": 0.5}]},
    "loss": "mse",
    "optimizer": {"type": "sgd", "learning_rate": 0.05},
    "schedule": "constant"
  })"),
                      ms::StepPlan{.inputs = 1, .outputs = 1, .steps = 50});
  for (int step = 0; step < 50; ++step) trainer.step({inputs.data(), 4, 1}, {targets.data(), 4, 1});

  std::cout << "gradients " << (correct ? "pass" : "fail") << "; 10 becomes "
            << trainer.model().predict(std::vector{10.0F})[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
