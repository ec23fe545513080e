// Frozen layers, a new last layer, and the defaults for a network of one's own.

#include <cmath>

#include "tests/support/runs.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_DEVICES(FineTuning);

TEST_P(FineTuning, FrozenLayersKeepTheirBitsWhileTheOthersLearn) {
  const Problem problem(Task::regression, 200, 4, 2);
  Config config = Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 8}, "tanh",
      {"type": "residual", "frozen": true, "layers": ["layer_norm", "dense"]},
      {"type": "dense", "units": 8, "frozen": true}, "relu", "dense"]},
      "optimizer": {"weight_decay": 0.5, "clip_norm": 0.5}, "training": {"epochs": 3}})");
  for (const char* precision : {"fp32", "bf16"}) {
    Trainer trainer(config.set("training.device", GetParam()).set("training.precision", precision),
                    problem.data());
    const detail::NamedTensors before = tensors_of(trainer.model());
    trainer.fit();
    for (const auto& [name, tensor] : tensors_of(trainer.model())) {
      EXPECT_EQ(tensor == before.at(name),
                name.starts_with("layers.2") || name.starts_with("layers.3"))
          << name;
    }
  }
}

TEST_P(FineTuning, EveryNewLayerAndLossResumesExactly) {
  const Problem problem(Task::regression, 90, 3, 2);
  for (const auto& [encoding, loss] :
       {std::pair{R"({"type": "hash_grid", "levels": 3, "log2_size": 6})", "quantile"},
        {R"({"type": "fourier", "frequencies": 3})", "relative_mse"}}) {
    Config config = busy_config()
                        .set("training.device", GetParam())
                        .set("training.epochs", "3")
                        .set("training.batch_size", "16")
                        .set("schedule", "cosine")
                        .set("loss", loss)
                        .set("optimizer.clip_norm", "0.3");
    config.set("model.layers",
               fmt::format(R"([{}, {{"type": "dense", "units": 8}}, "sine", "layer_norm", "gelu",
        {{"type": "dense", "units": 8, "frozen": true}}, "leaky_relu", "softplus", "exp", "dense"])",
                           encoding));
    const Folder folder;
    Trainer(config.set("output", folder / "whole"), problem.data()).fit();
    Trainer first(config.set("output", folder / "broken"), problem.data());
    first.on_epoch([&](const EpochReport&) { first.stop(); });
    ASSERT_EQ(first.fit().epochs, 1);
    Trainer(config, problem.data()).fit(ExistingRun::resume);
    EXPECT_TRUE(folder.read("whole/model.safetensors") == folder.read("broken/model.safetensors"))
        << loss;
  }
}

/// Has a model of the column `kind`, in base/.
class NewOutputs : public testing::Test {
 protected:
  NewOutputs() {
    folder.write("t.csv", table_text("x,colour,kind,size,weight,tall,more", 120, [](int i) {
                   const double x = std::sin(i);
                   return fmt::format("{},{},{},{},{},{},{}", x, i % 2 == 0 ? "red" : "blue",
                                      x < -0.4  ? "a"
                                      : x < 0.4 ? "b"
                                                : "c",
                                      500 + 100 * x, 7 - x, x > 0 ? "yes" : "no",
                                      x < 0 ? "a" : "z");
                 }));
    Trainer(config(R"("kind")")
                .set("data.ignore", R"(["size", "weight", "tall", "more"])")
                .set("output", folder / "base")
                .set("model.layers", R"([{"type": "dense", "units": 12}, "tanh", "dense"])"))
        .fit();
  }

  Config config(const std::string& target) const {
    return Config::parse(R"({"data": {"train": "t.csv"}, "optimizer": {"learning_rate": 0.03},
        "training": {"epochs": 40, "batch_size": 32, "device": "cpu"}})",
                         folder.path())
        .set("data.target", target);
  }
  Config from_base(const std::string& target) const {
    return config(target).set("model.weights", folder / "base");
  }

  Folder folder;
};

TEST_F(NewOutputs, OtherTargetsGetANewLastLayerOnTheSameInputs) {
  const detail::NamedTensors base = tensors_of(Model::load(folder / "base"));
  for (const auto& [target, outputs] : {std::pair{R"("size")", "size"},
                                        {R"(["size", "weight"])", "size,weight"},
                                        {R"("tall")", "no,yes"}}) {
    Trainer trainer(from_base(target));
    EXPECT_EQ(tensors_of(trainer.model()).at("layers.0.weight"), base.at("layers.0.weight"));
    const Scores scores = trainer.fit().train;
    EXPECT_GT(scores.r2.value_or(scores.accuracy.value_or(0)), 0.9) << target;
    EXPECT_EQ(fmt::to_string(fmt::join(trainer.model().output_names(), ",")), outputs);
    EXPECT_THAT(trainer.model().input_names(), testing::ElementsAre("x", "colour"));
    EXPECT_THAT(trainer.notes(), testing::Contains(HasSubstr("a new last layer")));

    trainer.model().save(folder / "tuned");
    EXPECT_EQ(Model::load(folder / "tuned").output_names(), trainer.model().output_names());

    Trainer again(trainer.config());
    again.fit();
    EXPECT_EQ(weights_of(again.model()), weights_of(trainer.model()));
  }
}

TEST_F(NewOutputs, LaterFilesWithoutAHeaderFollowTheNewTrainingFile) {
  const auto row = [](int i) { return fmt::format("{},red,{}", 3 * std::sin(i), std::sin(i)); };
  folder.write("moved.csv", table_text("y,colour,x", 100, row));
  folder.write("bare.csv", table_text(row(200), 30, row));
  Trainer(
      from_base(R"("y")").set("data.train", folder / "moved.csv").set("output", folder / "tuned"))
      .fit();
  const Outcome outcome = run(folder, "matchstick evaluate tuned bare.csv");
  EXPECT_THAT(outcome.out, HasSubstr("r2 0.9")) << outcome.error;
}

TEST_F(NewOutputs, ALossThatNeedsOtherOutputsGetsThem) {
  Trainer(from_base(R"("size")").set("output", folder / "amounts")).fit();
  for (const char* loss : {"poisson", "relative_mse", "quantile"}) {
    Trainer trainer(config(R"("size")").set("model.weights", folder / "amounts").set("loss", loss));
    EXPECT_THAT(trainer.notes(), testing::Contains(HasSubstr("a new last layer"))) << loss;
    EXPECT_GT(trainer.fit().train.r2, 0.9) << loss;
  }
}

TEST_F(NewOutputs, AnInputOfTheModelIsNoTargetAndCannotBeIgnored) {
  EXPECT_REJECTS(Trainer(from_base(R"("x")")), R"(data.target: "x" is an input)");
  EXPECT_REJECTS(Trainer(from_base(R"("size")").set("data.ignore", R"(["x"])")),
                 R"(data.ignore: "x" is an input)");
}

TEST_F(NewOutputs, TheSameTargetKeepsItsLastLayer) {
  EXPECT_EQ(weights_of(Trainer(from_base(R"("kind")")).model()),
            weights_of(Model::load(folder / "base")));
}

TEST_F(NewOutputs, ClassesThatOverlapNeedTheKey) {
  EXPECT_REJECTS(Trainer(from_base(R"("more")")), "model.new_outputs");
  EXPECT_THAT(
      Trainer(from_base(R"("more")").set("model.new_outputs", "true")).model().output_names(),
      testing::ElementsAre("a", "z"));
  EXPECT_REJECTS(Trainer(config(R"("more")").set("model.new_outputs", "true")), "model.weights");
}

TEST_F(NewOutputs, AFrozenBodyStaysTheModelsOwn) {
  Trainer trainer(from_base(R"("size")")
                      .set("model.layers",
                           R"([{"type": "dense", "units": 12, "frozen": true}, "tanh", "dense"])"));
  EXPECT_GT(trainer.fit().train.r2, 0.9);
  EXPECT_EQ(tensors_of(trainer.model()).at("layers.0.weight"),
            tensors_of(Model::load(folder / "base")).at("layers.0.weight"));
}

TEST(Defaults, OnlyTheRecipesNetworkOnATableHasItsWeightDecay) {
  const std::string table = "x,y\n1,0.5\n2,1.5\n3,4\n";
  const auto decay = [&](const std::vector<std::string>& changes) {
    return plan_for(table, changes).settings.optimizer.number("weight_decay");
  };
  const std::string own = R"(model.layers=["dense"])";
  EXPECT_EQ(decay({}), 0.3);
  EXPECT_EQ(decay({"data.preprocess=standard"}), 0.5);
  EXPECT_EQ(decay({own}), 0);
  EXPECT_EQ(decay({own, "optimizer.learning_rate=0.1"}), 0);
  EXPECT_EQ(decay({own, "optimizer.weight_decay=0.5"}), 0.5);
  EXPECT_EQ(decay({own, "optimizer=adamw"}), 0.01);

  const detail::Plan steps =
      detail::plan_for_steps(Config::parse(R"({"loss": "mse"})"), {2, 1, 10});
  EXPECT_EQ(steps.settings.optimizer.number("weight_decay"), 0);
  EXPECT_EQ(steps.settings.layers[2].number("rate"), 0);
}

}  // namespace
}  // namespace matchstick::test
