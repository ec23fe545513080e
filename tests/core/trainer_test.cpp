#include <mutex>

#include "core/src/model/model_file.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

Config small_config(const std::string& device) {
  return Config::parse(R"({
    "model": {"layers": [{"type": "dense", "units": 32}, "tanh", "dense"]},
    "optimizer": {"type": "adam", "learning_rate": 0.03},
    "training": {"epochs": 30, "batch_size": 50}})")
      .set("training.device", device);
}

/// Adds a row that is learnt.
class Shift final : public Layer {
 public:
  explicit Shift(Index width) : width_(width) {}
  Index output_width() const override { return width_; }
  bool supports(Device /*device*/, Scalar scalar) const override {
    return scalar != Scalar::bfloat16;
  }
  std::vector<ParameterShape> parameters() const override { return {{"shift", {width_}}}; }
  void forward(const Pass& pass) override {
    ops::add(pass.stream, pass.output, pass.input,
             pass.parameters[0].broadcast(pass.input.rows, width_));
  }
  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    ops::copy(pass.stream, input_gradient, output_gradient);
  }
  void parameter_gradients(const Pass& pass, ConstView output_gradient,
                           std::span<const View> gradients) override {
    ops::sum(pass.stream, gradients[0], output_gradient);
  }

 private:
  Index width_;
};

SUITE_ON_DEVICES(Training);

TEST_P(Training, AUsersLayerIsTrainedSavedAndLoaded) {
  static std::once_flag once;
  std::call_once(once, [] {
    register_layer("shift", {},
                   [](const Spec&, Index width) { return std::make_unique<Shift>(width); });
  });
  const Problem problem(Task::classification, 300, 5, 3);
  Config config = small_config(GetParam());
  config.set("model.layers", R"([{"type": "dense", "units": 9}, "shift", "tanh", "dense"])");
  Trainer trainer(config, problem.data());
  const Summary summary = trainer.fit();
  EXPECT_EQ(summary.precision, device().is_cuda() ? "tf32" : "fp32");  // it has no bfloat16
  EXPECT_GT(summary.train.accuracy, 0.95);

  const Folder folder;
  trainer.model().save(folder / "model.safetensors");
  EXPECT_THAT(detail::load_model(folder.path()).members[0].at("layers.1.shift").values,
              testing::Each(testing::Ne(0)));
  EXPECT_EQ(Model::load(folder.path()).predict(problem.inputs.view()),
            trainer.model().predict(problem.inputs.view()));
}

TEST_P(Training, LearnsEachTask) {
  for (const Task task : {Task::classification, Task::multilabel, Task::regression}) {
    const Problem problem(task, 1'000, 5, 3);
    Trainer trainer(small_config(GetParam()), problem.data());
    const Scores scores = trainer.fit().validation.value_or(Scores());
    EXPECT_EQ(trainer.model().task(), task);
    EXPECT_EQ(scores.rows, 150);
    EXPECT_GT(task == Task::regression ? scores.r2 : scores.accuracy, 0.93);
    EXPECT_EQ(scores.per_target.size(), task == Task::regression ? 3 : 0);
  }
}

TEST_P(Training, LearnsTwoClassesWithOneOutput) {
  const Problem problem(Task::classification, 600, 4, 2);
  Config config = small_config(GetParam()).set("loss", "custom_error");
  config.set("model.layers", R"(["dense", "softsign_sigmoid"])")
      .set("optimizer.learning_rate", "0.3");
  Trainer trainer(config, problem.data());
  EXPECT_GT(trainer.fit().train.auc, 0.99);
  const std::vector<float> p = trainer.model().predict(problem.inputs.view().slice_rows(0, 1));
  ASSERT_EQ(p.size(), 2);
  EXPECT_FLOAT_EQ(p[0] + p[1], 1);
}

TEST_P(Training, PatienceStopsTheRunAndTheBestEpochIsKept) {
  // Training pulls the output from 0 towards 1, and passes the validation target on the way.
  const std::vector<float> zero{0};
  const std::vector<float> one{1};
  const std::vector<float> wanted{0.37F};
  Config config = Config::parse(R"({
    "data": {"preprocess": "none"}, "model": {"layers": ["dense"]}, "loss": "mae",
    "optimizer": {"type": "sgd", "learning_rate": 0.01}, "schedule": "constant",
    "training": {"patience": 5, "precision": "fp32"}})");
  for (const auto& [epochs, expected] : {std::pair{"40", 40}, {"100", 42}}) {
    config.set("training.epochs", epochs).set("training.device", GetParam());
    Trainer trainer(config, {{zero.data(), 1, 1}, {one.data(), 1, 1}},
                    Data{{zero.data(), 1, 1}, {wanted.data(), 1, 1}});
    const Summary summary = trainer.fit();
    EXPECT_EQ(summary.epochs, expected);
    EXPECT_EQ(summary.best_epoch, 37);
    EXPECT_NEAR(trainer.model().predict(zero)[0], 0.37, 1e-5);
    EXPECT_NEAR(summary.validation.value_or(Scores{.loss = 1}).loss, 0, 1e-5);
  }
}

TEST_P(Training, DivergenceIsAnErrorEvenWhereReluHidesIt) {
  const Problem problem(Task::regression, 200, 4, 1);
  Config config = small_config(GetParam()).set("model.layers[1]", "relu");
  config.set("optimizer", R"({"type": "sgd", "learning_rate": 1e6})");
  Trainer trainer(config, problem.data());
  EXPECT_THAT([&] { trainer.fit(); },
              testing::ThrowsMessage<Error>(HasSubstr("diverged in epoch 1")));
  EXPECT_THROW(trainer.model(), Error);
}

TEST_P(Training, AClassifierStartsFromTheWeightedSharesOfItsClasses) {
  const std::vector<float> zeros(8);
  const std::vector<float> labels{0, 0, 0, 0, 0, 0, 0, 1};
  for (const char* loss : {"cross_entropy", "binary_cross_entropy"}) {
    const auto chance = [&](const char* weights) {
      Config config = small_config(GetParam()).set("loss", loss).set("data.validation", "0");
      config.set("data.class_weights", weights);
      return Trainer(config, {{zeros.data(), 8, 1}, {labels.data(), 8, 1}})
          .model()
          .predict(zeros)[1];
    };
    EXPECT_NEAR(chance("null"), 0.2, 1e-6);  // each class counts one more row
    EXPECT_NEAR(chance("balanced"), 0.5, 1e-6);
  }
}

TEST(Trainer, ACallbackSeesEachEpochAndMayStop) {
  const Problem problem(Task::regression, 100, 2, 1);
  Trainer trainer(small_config("cpu").set("data.validation", "0"), problem.data());
  std::vector<double> seen;
  trainer.on_progress([&](double share) { seen.push_back(share); });
  trainer.on_epoch([&](const EpochReport& report) {
    seen.push_back(static_cast<double>(report.steps));
    if (report.epoch == 2) trainer.stop();
  });
  EXPECT_EQ(trainer.fit().epochs, 2);
  EXPECT_THAT(seen, testing::ElementsAre(0.5, 1, 2, 0.5, 1, 4));
  EXPECT_REJECTS(trainer.fit(), "already trained");
}

TEST(Trainer, RefusesDataThatDoesNotFit) {
  const Problem problem(Task::classification, 20, 3, 2);
  const ConstView x = problem.inputs.view();
  const ConstView y = problem.targets.view();
  const Config config = small_config("cpu");
  EXPECT_REJECTS(Trainer{config}, "data.train: is missing");
  EXPECT_REJECTS(Trainer(config, Data{x, y.slice_rows(0, 19)}),
                 "20 rows in the training inputs, but 19");
  EXPECT_REJECTS(Trainer(config, {x, y}, Data{x.slice_columns(0, 2), y}), "has 2 input columns");
  Trainer stepper(Config(config).set("loss", "cross_entropy"), StepPlan{3, 2, 10});
  EXPECT_REJECTS(stepper.fit(), "has no data");
  EXPECT_REJECTS(stepper.step(x, x.slice_columns(0, 1)), "is not one of the model's 2 classes");
}

TEST(Trainer, StartsFromASavedModelWithItsPreprocessingAndLabels) {
  const Folder folder;
  folder.write("first.csv", "a,b,y\n1,10,3\n2,30,5\n3,20,8\n4,40,3\n");
  folder.write("second.csv", "b,y,a\n1000,5,7\n2000,5,9\n");
  Trainer first(Config::parse(R"({"data": {"train": "first.csv", "target": "y"}, "output": "run",
                                  "training": {"epochs": 3}})",
                              folder.path()));
  first.fit();
  Config config = Config::parse(R"({"data": {"train": "second.csv", "target": "y"},
                                    "model": {"weights": "run/model.safetensors"}})",
                                folder.path());
  const Model second = Trainer(config).model();
  const std::vector<float> row{2, 25};
  EXPECT_EQ(second.predict(row), first.model().predict(row));
  EXPECT_THAT(second.output_names(), testing::ElementsAre("3", "5", "8"));
  EXPECT_REJECTS(Trainer(Config(config).set("data.preprocess", "none")), "brings another");
  config.set("model.layers", R"([{"type": "dense", "units": 4}, "dense"])");
  EXPECT_REJECTS(Trainer{config},
                 R"("layers.0.weight" is [128, 2], but model.layers[0] needs [4, 2])");
}

}  // namespace
}  // namespace matchstick::test
