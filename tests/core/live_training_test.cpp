// A trainer and a model inside a program: gradients for the caller, and the controls between steps.

#include <cmath>

#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

constexpr Index rows = 16;

Config small_network(const std::string& device, const std::string& precision = "fp32") {
  return Config::
      parse(R"({"loss": "mse", "optimizer": {"learning_rate": 0.02}, "training": {"batch_size": 16},
      "model": {"layers": [{"type": "dense", "units": 8}, "gelu", {"type": "dropout", "rate": 0.25}, "dense"]}})")
          .set("training.device", device)
          .set("training.precision", precision);
}

const Problem& batch() {
  static const Problem problem(Task::regression, rows, 3, 2);
  return problem;
}

void take_steps(Trainer& trainer, int count) {
  for (int i = 0; i < count; ++i) trainer.step(batch().inputs.view(), batch().targets.view());
}

std::vector<double> doubles(const std::vector<float>& values) {
  return {values.begin(), values.end()};
}

std::vector<double> on_host(const Buffer& values) {
  Stream host;
  return download(host, values.view());
}

SUITE_ON_DEVICES(LiveTraining);

TEST_P(LiveTraining, TheCallersOwnGradientOfMseTrainsAsStepDoes) {
  Trainer stepped(small_network(GetParam()), StepPlan{3, 2, 20});
  Trainer driven(small_network(GetParam()), StepPlan{3, 2, 20});
  const Buffer inputs = upload(stream(), Scalar::float32, rows, 3, on_host(batch().inputs));
  const Buffer targets = upload(stream(), Scalar::float32, rows, 2, on_host(batch().targets));
  Buffer outputs(device(), Scalar::float32, rows, 2);
  for (int i = 0; i < 6; ++i) {
    driven.forward(inputs.view(), outputs.view(), stream().cuda_handle());
    ops::subtract(stream(), outputs.view(), outputs.view(), targets.view());
    ops::multiply(stream(), outputs.view(), outputs.view(), 0.5 / rows);
    for (int half = 0; half < 2; ++half)
      driven.backward(outputs.view(), {}, stream().cuda_handle());
    driven.update();
    // The two kinds of step can be mixed.
    take_steps(driven, 1);
    take_steps(stepped, 2);
  }
  EXPECT_TRUE(close(weights_of(driven.model()), weights_of(stepped.model()), 1e-4, 1e-5));
}

TEST_P(LiveTraining, BackwardGivesTheGradientAtTheInputs) {
  Trainer trainer(small_network(GetParam()).set("model.layers[2].rate", "0"), StepPlan{3, 2, 20});
  take_steps(trainer, 3);
  std::vector<float> inputs{0.3F, -0.2F, 0.9F};
  std::vector<float> outputs(2);
  const std::vector<float> output_gradient{2, -1};
  std::vector<float> gradient(3);
  trainer.forward({inputs.data(), 1, 3}, {outputs.data(), 1, 2});
  trainer.backward({output_gradient.data(), 1, 2}, {gradient.data(), 1, 3});
  const Model model = trainer.model();
  EXPECT_TRUE(close(doubles(outputs), doubles(model.predict(inputs)), 1e-5, 1e-6));
  for (int i = 0; i < 3; ++i) {
    const auto loss_at = [&](float shift) {
      std::vector<float> moved = inputs;
      moved[i] += shift;
      const std::vector<float> y = model.predict(moved);
      return 2 * y[0] - y[1];
    };
    EXPECT_NEAR(gradient[i], (loss_at(0.01F) - loss_at(-0.01F)) / 0.02, 1e-3);
  }
}

TEST_P(LiveTraining, AModelsInputGradientsAreInTheUsersUnits) {
  std::vector<double> inputs = random_values(400, 1);
  std::vector<double> amounts;
  std::vector<double> classes;
  for (std::size_t i = 0; i < inputs.size(); i += 2) {
    amounts.insert(amounts.end(), {900 * inputs[i] * inputs[i + 1], inputs[i] - 3});
    classes.push_back(inputs[i] > inputs[i + 1] ? 1 : 0);
    inputs[i] = 2000 + 500 * inputs[i];
    inputs[i + 1] *= 0.01;
  }
  const std::array shifts{5.0, 1e-4};
  for (const auto& [targets, members] : {std::pair{ConstView(amounts.data(), 200, 2), "1"},
                                         {ConstView(classes.data(), 200, 1), "2"}}) {
    Trainer trainer(
        Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 8}, "tanh", "dense"]},
        "optimizer": {"learning_rate": 0.02}, "training": {"epochs": 8}})")
            .set("training.ensemble", members)
            .set("training.device", GetParam()),
        {{inputs.data(), 200, 2}, targets});
    trainer.fit();
    const Model model = trainer.model(device());
    const std::vector<float> gradients = model.input_gradients({inputs.data(), 3, 2});
    ASSERT_EQ(gradients.size(), 3 * 2 * 2);
    std::vector<double> expected;
    for (int place = 0; place < 12; ++place) {
      const int input = place % 2;
      const auto output_at = [&](double shift) {
        std::array row{inputs[place / 4 * 2], inputs[place / 4 * 2 + 1]};
        row[input] += shift;
        return model.predict(ConstView(row.data(), 1, 2))[place / 2 % 2];
      };
      expected.push_back((output_at(shifts[input]) - output_at(-shifts[input])) /
                         (2 * shifts[input]));
    }
    EXPECT_TRUE(close(doubles(gradients), expected, 0.01, 1e-6));
  }
}

TEST_P(LiveTraining, PredictUsesTheLiveWeightsAndChangesNothing) {
  for (const char* precision :
       {"fp32", "bf16", "fp16"}) {  // On a GPU, these take different engines.
    Trainer trainer(small_network(GetParam(), precision), StepPlan{3, 2, 20});
    Trainer undisturbed(small_network(GetParam(), precision), StepPlan{3, 2, 20});
    std::vector<float> live(2 * rows);
    for (int i = 0; i < 3; ++i) {
      take_steps(trainer, 2);
      take_steps(undisturbed, 2);
      trainer.predict(batch().inputs.view(), {live.data(), rows, 2});
      EXPECT_TRUE(close(doubles(live), doubles(undisturbed.model().predict(batch().inputs.view())),
                        1e-5, 1e-6));
    }
  }
}

TEST_P(LiveTraining, TheLearningRateCanBeSet) {
  for (const char* precision : {"fp32", "bf16", "fp16"}) {
    Trainer changed(small_network(GetParam(), precision), StepPlan{3, 2, 20});
    Trainer configured(small_network(GetParam(), precision).set("optimizer.learning_rate", "0.005"),
                       StepPlan{3, 2, 20});
    changed.set_learning_rate(0.005);
    take_steps(changed, 4);
    take_steps(configured, 4);
    const std::vector<double> weights = weights_of(changed.model());
    EXPECT_TRUE(close(weights, weights_of(configured.model()), 1e-6, 1e-7));
    changed.set_learning_rate(0);
    take_steps(changed, 2);
    EXPECT_EQ(weights_of(changed.model()), weights);
  }
}

TEST_P(LiveTraining, ASavedStateGoesOnExactly) {
  for (const char* precision : {"fp32", "bf16", "fp16"}) {
    const Folder folder;
    Trainer first(small_network(GetParam(), precision), StepPlan{3, 2, 20});
    take_steps(first, 5);
    first.set_learning_rate(0.01);
    first.save_state(folder / "state");
    Trainer second(small_network(GetParam(), precision), StepPlan{3, 2, 20});
    take_steps(second, 1);
    second.load_state(folder / "state");
    take_steps(first, 7);
    take_steps(second, 7);
    EXPECT_EQ(weights_of(second.model()), weights_of(first.model()));
    EXPECT_EQ(second.recent_loss(), first.recent_loss());

    Trainer other(small_network(GetParam(), precision).set("optimizer.beta1", "0.5"),
                  StepPlan{3, 2, 20});
    EXPECT_REJECTS(other.load_state(folder / "state"), "optimizer.beta1");
    EXPECT_REJECTS(Model::load(folder / "state"), "is a trainer's state, not a model");
  }
}

TEST_P(LiveTraining, CallsOutOfOrderAreRefused) {
  Trainer trainer(small_network(GetParam()), StepPlan{3, 2, 20});
  Buffer outputs({}, Scalar::float32, rows, 2);
  EXPECT_REJECTS(trainer.backward(outputs.view()), "needs a call of forward");
  EXPECT_REJECTS(trainer.update(), "needs a call of backward");
  EXPECT_REJECTS(trainer.forward(batch().inputs.view(), outputs.view().slice_rows(0, 3)),
                 "forward");
  trainer.forward(batch().inputs.view(), outputs.view());
  take_steps(trainer, 1);
  EXPECT_REJECTS(trainer.backward(outputs.view()), "since the weights last changed");
  EXPECT_REJECTS(trainer.set_learning_rate(-1), "0 or more");
  Trainer scaling(small_network(GetParam()).set("data.validation", "0"), batch().data());
  EXPECT_REJECTS(scaling.forward(batch().inputs.view(), outputs.view()), "scales its data");
}

}  // namespace
}  // namespace matchstick::test
