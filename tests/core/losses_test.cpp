// What the losses for amounts predict, and a user's own loss.

#include <cmath>

#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

/// Two groups of 400 rows, whose input is 0 or 1, with targets from `target(group, i)`.
class Groups {
 public:
  template <class Target>
  explicit Groups(const Target& target) {
    for (int i = 0; i < 800; ++i) {
      inputs_.push_back(static_cast<float>(i % 2));
      targets_.push_back(static_cast<float>(target(i % 2, i / 2)));
    }
  }

  Trainer trainer(const std::string& loss, const std::string& device) const {
    Config config = Config::parse(R"({"data": {"validation": 0}, "model": {"layers": ["dense"]},
        "optimizer": {"learning_rate": 0.05}, "training": {"epochs": 400, "batch_size": 800}})");
    return {config.set("loss", loss).set("training.device", device),
            {{inputs_.data(), 800, 1}, {targets_.data(), 800, 1}}};
  }

 private:
  std::vector<float> inputs_;
  std::vector<float> targets_;
};

std::vector<double> both_groups(Trainer& trainer) {
  const std::vector<float> values = trainer.model().predict(std::vector{0.0F, 1.0F});
  return {values.begin(), values.end()};
}

SUITE_ON_DEVICES(Objectives);

TEST_P(Objectives, QuantilePredictsEachQuantileInTheTargetsUnits) {
  const Groups groups([](int group, int i) { return 1000 + (1 + group) * i; });
  Trainer trainer =
      groups.trainer(R"({"type": "quantile", "quantiles": [0.1, 0.5, 0.75]})", GetParam());
  EXPECT_NEAR(trainer.fit().train.mae.value_or(0), 150, 1);  // This is the median's.
  EXPECT_TRUE(close(both_groups(trainer), {1040, 1200, 1300, 1080, 1400, 1600}, 0, 4));

  const Folder folder;
  trainer.model().save(folder / "model.safetensors");
  EXPECT_THAT(Model::load(folder.path()).output_names(),
              testing::ElementsAre("target_q0.1", "target_q0.5", "target_q0.75"));
}

TEST_P(Objectives, PoissonPredictsTheMeanCountThoughCountsLookLikeClasses) {
  Trainer trainer = Groups([](int group, int i) {
                      return i % (group == 0 ? 2 : 10);
                    }).trainer("poisson", GetParam());
  trainer.fit();
  EXPECT_TRUE(close(both_groups(trainer), {0.5, 4.5}, 0.01, 0));
}

TEST_P(Objectives, RelativeMseWeighsSmallTargetsMost) {
  // The best guess is the sum of 1 / t over the sum of 1 / t^2.
  Trainer trainer = Groups([](int group, int i) {
                      return (i % 2 == 0 ? 100 : 300) * (1 + group);
                    }).trainer(R"({"type": "relative_mse", "epsilon": 1e-6})", GetParam());
  trainer.fit();
  EXPECT_TRUE(close(both_groups(trainer), {120, 240}, 0.01, 0));
}

/// The squared error, whose derivative is right only for the factor 2.
class OwnSquares final : public Loss {
 public:
  explicit OwnSquares(double factor) : factor_(factor) {}
  bool supports(Device /*device*/, Scalar /*scalar*/) const override { return true; }
  void compute(const LossPass& pass) override {
    ops::subtract(pass.stream, pass.derivatives, pass.outputs, pass.targets);
    ops::multiply(pass.stream, pass.losses, pass.derivatives, pass.derivatives);
    ops::multiply(pass.stream, pass.derivatives, pass.derivatives, factor_);
  }

 private:
  double factor_;
};

void register_own_squares() {
  if (detail::loss_catalog().contains("own_squares")) return;
  register_loss("own_squares", {{.name = "factor", .fallback = 2.0}}, [](const Spec& spec) {
    return std::make_unique<OwnSquares>(spec.number("factor"));
  });
}

TEST_P(Objectives, AUsersOwnTrainsAsTheBuiltInOneDoes) {
  register_own_squares();
  const Groups groups([](int group, int i) { return 3 * group + 0.01 * i; });
  Trainer own = groups.trainer("own_squares", GetParam());
  Trainer built_in = groups.trainer("mse", GetParam());
  EXPECT_NEAR(own.fit().train.loss, built_in.fit().train.loss, 1e-5);
  EXPECT_TRUE(close(both_groups(own), both_groups(built_in), 1e-3, 0));

  const Folder folder;  // The command knows no such loss, and needs none to predict.
  own.model().save(folder / "model.safetensors");
  EXPECT_THAT(run(folder, "printf '1\\n' | matchstick predict model.safetensors -").out,
              HasSubstr("\n4.99"));
}

TEST_P(Objectives, TheGradientCheckCoversAUsersOwn) {
  register_own_squares();
  const auto passes = [](double factor) {
    return check_gradients({{"dense", {{"units", 3}}}}, {"own_squares", {{"factor", factor}}}, 2,
                           {.device = device()})
        .passed;
  };
  EXPECT_TRUE(passes(2));
  EXPECT_FALSE(passes(2.01));
}

TEST(LossChoice, WrongUseIsRefused) {
  const std::string amounts = "x,y\n1,3\n2,-1\n3,5\n";
  EXPECT_REJECTS(plan_for(amounts, {"loss=poisson"}), "the loss poisson needs targets from 0 up");
  EXPECT_REJECTS(plan_for("x,y\n1,a\n2,b\n", {"loss=quantile"}), "quantile is for amounts");
  EXPECT_REJECTS(plan_for(amounts, {R"(loss={"type": "quantile", "quantiles": [0.5, 0.1]})"}),
                 "loss.quantiles: must have 1 to");
  EXPECT_REJECTS(plan_for(amounts, {R"(loss={"type": "quantile", "quantiles": [0.5, 1]})"}),
                 "loss.quantiles");
  EXPECT_REJECTS(
      register_loss("mse", {}, [](const Spec&) { return std::make_unique<OwnSquares>(2); }),
      "there is already a loss");
}

TEST(LossChoice, TheCommandWritesAColumnForEachQuantile) {
  const Folder folder;
  const Outcome outcome =
      run(folder,
          "matchstick train data/diabetes/train.csv --target progression --output r --set "
          "loss=quantile "
          "--set training.epochs=2 >&2 && matchstick predict r data/diabetes/test.csv");
  EXPECT_THAT(outcome.out,
              testing::StartsWith("progression_q0.1,progression_q0.5,progression_q0.9\n"))
      << outcome.error;
  EXPECT_THAT(folder.read("r/report.html"), HasSubstr("progression"));
}

}  // namespace
}  // namespace matchstick::test
