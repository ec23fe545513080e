// Registers a loss, checks its gradient, and trains with it: once by name, and once by handing the
// trainer that gradient itself.

#include <iomanip>
#include <iostream>
#include <matchstick/matchstick.hpp>

namespace ms = matchstick;

/// The fourth power of the error, which cares most about the worst rows.
class Quartic final : public ms::Loss {
 public:
  bool supports(ms::Device /*device*/, ms::Scalar /*scalar*/) const override { return true; }

  void compute(const ms::LossPass& pass) override {
    const ms::View errors = pass.losses;
    ms::ops::subtract(pass.stream, errors, pass.outputs, pass.targets);
    ms::ops::multiply(pass.stream, pass.derivatives, errors, errors);
    ms::ops::multiply(pass.stream, pass.derivatives, pass.derivatives, errors);
    ms::ops::multiply(pass.stream, pass.losses, pass.derivatives, errors);
    ms::ops::multiply(pass.stream, pass.derivatives, pass.derivatives, 4);
  }
};

int main() try {
  ms::register_loss("quartic", {}, [](const ms::Spec&) { return std::make_unique<Quartic>(); });
  const bool correct = ms::check_gradients({{"tanh"}}, {"quartic"}, 4).passed;

  const auto config = ms::Config::parse(R"({
    "model": {"layers": ["dense"]}, "loss": "quartic", "optimizer": {"learning_rate": 0.1}
  })");
  const std::vector<float> inputs{1, 1, 1, 1};
  const std::vector<float> targets{0, 0, 0, 4};
  ms::Trainer by_name(config, ms::StepPlan{.inputs = 1, .outputs = 1, .steps = 300});
  for (int step = 0; step < 300; ++step)
    by_name.step({inputs.data(), 4, 1}, {targets.data(), 4, 1});

  ms::Trainer trainer(config, ms::StepPlan{.inputs = 1, .outputs = 1, .steps = 300});
  std::vector<float> outputs(4);
  std::vector<float> gradient(4);
  for (int step = 0; step < 300; ++step) {
    trainer.forward({inputs.data(), 4, 1}, {outputs.data(), 4, 1});
    for (int row = 0; row < 4; ++row) {
      const float error = outputs[row] - targets[row];
      gradient[row] = error * error * error;  // This is the derivative of the four rows' mean.
    }
    trainer.backward({gradient.data(), 4, 1});
    trainer.update();
  }

  std::cout << std::setprecision(3) << "gradients " << (correct ? "pass" : "fail")
            << "; the fits are " << by_name.model().predict(inputs)[0] << " and "
            << trainer.model().predict(inputs)[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
