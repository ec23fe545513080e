// Calibration, thresholds, metrics, intervals and explanations.

#include "core/src/model/metrics.hpp"
#include "core/src/model/model_file.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

/// Rows of three inputs between -1 and 1. `target_of` also gets a draw between 0 and 1.
struct DrawnRows {
  DrawnRows(Index rows, std::uint64_t seed, double (*target_of)(const double* x, double draw))
      : inputs(random_values(3 * rows, seed)), targets(random_values(rows, seed + 100, 0, 1)) {
    for (Index i = 0; i < rows; ++i) targets[i] = target_of(&inputs[3 * i], targets[i]);
  }
  Index count() const { return std::ssize(targets); }
  ConstView view() const { return {inputs.data(), count(), 3}; }
  Data data() const { return {view(), {targets.data(), count(), 1}}; }

  std::vector<double> inputs;
  std::vector<double> targets;
};

double coin(const double* x, double draw) {
  return draw < 1 / (1 + std::exp(2 - 5 * x[0])) ? 1 : 0;
}

/// The noise is five times as large where the second input is positive.
double uneven_noise(const double* x, double draw) {
  return 100 + 3 * x[0] + (x[1] > 0 ? 5 : 1) * (draw - 0.5);
}

Config linear_config(const std::string& device = "cpu") {
  return Config::parse(R"({
    "data": {"preprocess": "standard", "validation": 0.5}, "model": {"layers": ["dense"]},
    "optimizer": {"type": "adam", "learning_rate": 0.1},
    "training": {"epochs": 10, "batch_size": 100, "ensemble": 1, "threads": 1}})")
      .set("training.device", device);
}

Scores test_scores(const Config& config, const DrawnRows& train, const DrawnRows& test) {
  return Trainer(config, train.data(), {}, test.data()).fit().test.value_or(Scores());
}

SUITE_ON_DEVICES(Questions);

TEST_P(Questions, CalibrationMendsTimidProbabilitiesAndIsInTheWeights) {
  const DrawnRows train(1200, 1, coin);
  const DrawnRows test(1000, 2, coin);
  for (const char* members : {"1", "3"}) {
    Config config = linear_config(GetParam()).set("training.ensemble", members);
    config.set("loss", R"({"type": "cross_entropy", "label_smoothing": 0.4})");
    const Folder folder;
    Trainer trainer(Config(config).set("output", folder / "run"), train.data(), {}, test.data());
    const Summary summary = trainer.fit();
    const Scores after = summary.test.value_or(Scores());
    const Scores before = test_scores(config.set("model.calibrate", "false"), train, test);
    EXPECT_LT(summary.temperature.value_or(1), 0.6);
    EXPECT_LT(after.log_loss.value_or(1), 0.85 * before.log_loss.value_or(0));
    EXPECT_NEAR(after.auc.value_or(0), before.auc.value_or(1), 1e-3);

    const std::vector<float> p = Model::load(folder / "run").predict(test.view());
    EXPECT_EQ(p, trainer.model().predict(test.view()));
    double log_loss = 0;
    for (Index i = 0; i < 1000; ++i)
      log_loss -= std::log(p[2 * i + std::lround(test.targets[i])]) / 1000;
    EXPECT_NEAR(after.log_loss.value_or(0), log_loss, 1e-4);
  }
}

TEST(Calibration, LeavesSoundProbabilitiesAndClassWeightsAlone) {
  const DrawnRows train(1200, 1, coin);
  Config config = linear_config().set("training.epochs", "30");
  EXPECT_FALSE(Trainer(config, train.data()).fit().temperature);
  // Without the weights, these probabilities would look far too sure of the second class.
  EXPECT_FALSE(Trainer(config.set("data.class_weights.1", "20"), train.data()).fit().temperature);
}

TEST(Threshold, DecidesEveryLabelAndScoreAndIsSaved) {
  const DrawnRows train(600, 1, coin);
  const DrawnRows test(300, 2, coin);
  for (const char* loss : {"cross_entropy", "binary_cross_entropy"}) {
    const Folder folder;
    Config config = linear_config().set("model.threshold", "0.1").set("loss", loss);
    const Scores scores = test_scores(config.set("output", folder / "run"), train, test);
    const Model model = Model::load(folder / "run");
    EXPECT_EQ(model.threshold(), 0.1);
    const std::vector<float> p = model.predict(test.view());
    const std::vector<Index> classes = model.classify(test.view());
    std::vector<std::vector<Index>> confusion(2, std::vector<Index>(2));
    Index moved = 0;
    for (Index i = 0; i < 300; ++i) {
      EXPECT_EQ(classes[i], p[2 * i + 1] > 0.1 ? 1 : 0);
      moved += p[2 * i + 1] < 0.5 ? classes[i] : 0;
      ++confusion[std::lround(test.targets[i])][classes[i]];
    }
    EXPECT_GT(moved, 30);
    EXPECT_EQ(scores.confusion, confusion);
    EXPECT_NEAR(scores.accuracy.value_or(0) * 300, confusion[0][0] + confusion[1][1], 1e-9);
  }
}

TEST(Threshold, ByF1IsTheBestOfAllCutsForClassesAndLabels) {
  for (const Task task : {Task::classification, Task::multilabel}) {
    const Index labels = task == Task::multilabel ? 3 : 1;
    std::vector<double> truth = random_values(60 * labels, 1, 0, 1);
    std::vector<float> outputs;
    for (const double draw : random_values(60 * labels, 2, 0, 1)) {
      outputs.push_back(static_cast<float>(std::round(20 * draw * draw) / 20));  // There are ties.
      truth[outputs.size() - 1] = truth[outputs.size() - 1] < draw * 0.7 ? 1 : 0;
    }
    const detail::Preprocessor preprocessor{task};
    const detail::Predictions predictions(ConstView(outputs.data(), 60, labels), preprocessor, 0.5);
    const auto f1_at = [&](double threshold) {
      return scores_of(predictions.with_threshold(threshold), truth, detail::ScoreDetail::numbers)
          .f1;
    };
    std::optional<double> best;
    for (int i = 0; i < 20; ++i) best = std::max(best, f1_at((i + 0.5) / 20));
    EXPECT_GT(best, f1_at(0.5));
    EXPECT_EQ(f1_at(best_f1_threshold(predictions, truth)), best);
  }
}

TEST(Threshold, ByF1LeavesOutRowsOfNoWeight) {
  const std::vector<float> outputs{0.1F, 0.1F, 0.3F, 0.7F};
  const std::vector<double> truth{1, 1, 0, 1};
  const detail::Preprocessor preprocessor{Task::classification};
  const detail::Predictions predictions(ConstView(outputs.data(), 4, 1), preprocessor, 0.5);
  EXPECT_LT(best_f1_threshold(predictions, truth), 0.1);
  EXPECT_NEAR(best_f1_threshold(predictions, truth, std::vector<double>{0, 0, 1, 2}), 0.5, 1e-6);
}

TEST(Threshold, ByF1ComesFromHeldOutRowsAndAResumeMayChangeIt) {
  const DrawnRows train(600, 1, coin);
  const Folder folder;
  Config config = linear_config().set("training.ensemble", "2").set("output", folder / "run");
  const Summary plain = Trainer(config, train.data(), {}, DrawnRows(50, 2, coin).data()).fit();
  config.set("model.threshold", "f1");
  const Summary cut =
      Trainer(config, train.data(), {}, DrawnRows(50, 2, coin).data()).fit(ExistingRun::resume);
  EXPECT_GT(cut.validation.value_or(Scores()).f1, plain.validation.value_or(Scores()).f1);
  EXPECT_EQ(Model::load(folder / "run").threshold(), cut.threshold);
  EXPECT_EQ(Trainer(config.set("output", "null"), train.data()).fit().threshold, cut.threshold);
}

TEST_P(Questions, TheMetricChoosesTheEpoch) {
  const DrawnRows train(400, 1, coin);
  Config config = linear_config(GetParam()).set("training.metric", "auc");
  Trainer trainer(config.set("training.epochs", "20"), train.data());
  std::vector<Scores> epochs;
  trainer.on_epoch(
      [&](const EpochReport& report) { epochs.push_back(report.validation.value_or(Scores())); });
  const Summary summary = trainer.fit();
  const auto best = std::ranges::max_element(
      epochs, {}, [](const Scores& scores) { return std::pair(scores.auc, -scores.loss); });
  EXPECT_NE(best, std::ranges::min_element(epochs, {}, &Scores::loss));
  EXPECT_EQ(summary.best_epoch, best - epochs.begin() + 1);
  EXPECT_NEAR(summary.validation.value_or(Scores()).auc.value_or(0), best->auc.value_or(1), 1e-4);
}

TEST(Metric, RanksASweep) {
  // Most targets are 0, so the median has the better MAE and the mean has the better RMSE.
  const DrawnRows train(400, 1, [](const double*, double draw) { return draw < 0.2 ? 9.5 : 0; });
  const Folder folder;
  Config config = linear_config().set("sweep", R"({"loss": ["mse", "mae"]})");
  config.set("data.task", "regression").set("training.epochs", "30");
  for (const auto& [metric, winner] : {std::pair{"mae", 1}, {"r2", 0}}) {
    config.set("training.metric", metric).set("output", folder / metric);
    EXPECT_EQ(Trainer::sweep(config, train.data()).fit().leaderboard.at(0).number, winner);
    EXPECT_THAT(folder.read(metric + std::string("/leaderboard.csv")),
                HasSubstr(fmt::format(",validation_{},validation_loss,", metric)));
  }
}

TEST(Metric, AndThresholdMustFitTheTaskAndTheData) {
  const auto plan = [](double (*target_of)(const double*, double), const char* key,
                       const char* value, const char* share = "0.5") {
    const Trainer trainer(linear_config().set(key, value).set("data.validation", share),
                          DrawnRows(60, 1, target_of).data());
  };
  EXPECT_REJECTS(plan(coin, "training.metric", "mae"), "not a score of the task classification");
  EXPECT_REJECTS(plan(uneven_noise, "training.metric", "auc"), "one of loss, rmse, mae, r2");
  EXPECT_REJECTS(plan(coin, "training.metric", "auc", "0"), "needs validation rows");
  EXPECT_REJECTS(plan(coin, "model.threshold", "f1", "0"), "needs validation rows");
  EXPECT_REJECTS(plan(coin, "model.threshold", "30"), "between 0 and 1");
  EXPECT_REJECTS(plan(uneven_noise, "model.threshold", "0.3"), "the task is regression");
  EXPECT_EQ(detail::metric_cost({.loss = 3, .auc = 0.75}, "auc"), -0.75);
  EXPECT_EQ(detail::metric_cost({.loss = 3, .mae = 2}, "mae"), 2);
  EXPECT_EQ(detail::metric_cost({.loss = 3}, "auc"), 3);
}

TEST_P(Questions, IntervalsCoverAtAnyLevelAndFollowTheNoise) {
  const DrawnRows train(2000, 1, uneven_noise);
  const DrawnRows test(2000, 2, uneven_noise);
  for (const char* members : {"1", "3"}) {
    const Folder folder;
    Trainer trainer(linear_config(GetParam()).set("training.ensemble", members), train.data());
    trainer.fit();
    trainer.model().save(folder / "model");
    const Model model = Model::load(folder / "model", device());
    for (const double level : {0.5, 0.9}) {
      const auto [low, high] = model.intervals(test.view(), level);
      std::array<double, 2> widths{};
      double covered = 0;
      for (Index i = 0; i < 2000; ++i) {
        widths[test.inputs[3 * i + 1] > 0 ? 1 : 0] += high[i] - low[i];
        covered += low[i] <= test.targets[i] && test.targets[i] <= high[i] ? 1 : 0;
      }
      // The two samples give the share a standard deviation of 2% at 0.5, and of 1.2% at 0.9.
      EXPECT_NEAR(covered / 2000, level, 0.1 * std::sqrt(level * (1 - level)));
      EXPECT_NEAR(widths[1] / widths[0], 5, 1.5);
    }
    EXPECT_REJECTS(model.intervals(test.view(), 90), "between 0 and 1");
    EXPECT_REJECTS(model.intervals(test.view(), 0.9999), "needs 9999 held-out rows");
  }
}

TEST(Intervals, OfAnEnsembleCoverWhereAllMembersErrAlike) {
  const auto mostly_zero = [](const double* x, double draw) {
    return std::max(10 * x[0] + draw - 3, 0.0);
  };
  const DrawnRows train(1000, 1, mostly_zero);
  const DrawnRows test(2000, 2, mostly_zero);
  Trainer trainer(
      linear_config()
          .set("training.ensemble", "5")
          .set("training.epochs", "40")
          .set(
              "model.layers",
              R"([{"type": "dense", "units": 32}, "relu", {"type": "dropout", "rate": 0.05}, "dense"])")
          .set("optimizer.learning_rate", "0.01"),
      train.data());
  trainer.fit();
  const auto [low, high] = trainer.model().intervals(test.view(), 0.9);
  double covered = 0;
  for (Index i = 0; i < 2000; ++i)
    covered += low[i] <= test.targets[i] && test.targets[i] <= high[i] ? 1 : 0;
  EXPECT_NEAR(covered / 2000, 0.9, 0.03);
}

TEST(Threshold, StaysWithAModelThatIsTrainedFurther) {
  const DrawnRows rows(100, 1, coin);
  const Folder folder;
  Trainer first(linear_config().set("model.threshold", "0.2"), rows.data());
  first.fit();
  first.model().save(folder / "model");
  const auto further = [&](const std::string& key, const std::string& value) {
    Config config = linear_config().set("model.weights", folder / "model");
    return Trainer(config.set(key, value), rows.data()).fit().threshold;
  };
  EXPECT_EQ(further("training.epochs", "1"), 0.2);
  EXPECT_EQ(further("model.threshold", "0.7"), 0.7);
  EXPECT_EQ(further("model.new_outputs", "true"), std::nullopt);
}

TEST(Intervals, NeedHeldOutErrorsOfTheSameWeights) {
  const DrawnRows rows(100, 1, uneven_noise);
  Trainer trainer(linear_config(), rows.data());
  trainer.fit();
  EXPECT_EQ(trainer.model().intervals(rows.view(), 0.8).low.size(), 100);
  trainer.step(rows.view().slice_rows(0, 9), rows.data().targets.slice_rows(0, 9));
  EXPECT_REJECTS(trainer.model().intervals(rows.view(), 0.8), "no record of its errors");
  const Folder folder;
  const std::string fixtures = std::filesystem::absolute("tests/fixtures/columns/");
  const std::string old = fixtures + "model-v1.safetensors " + fixtures + "rows.csv";
  expect_failure(run(folder, "matchstick predict --interval 0.9 " + old), 2, "train it again");
  EXPECT_THAT(run(folder, "matchstick explain " + old).error, HasSubstr("the base is that of"));
}

TEST_P(Questions, SharesAreShapleyValuesAndAddUp) {
  const DrawnRows rows(200, 1, [](const double* x, double) { return x[0] * x[1] * x[2] + x[0]; });
  Config config =
      linear_config(GetParam()).set("data.validation", "0").set("training.ensemble", "2");
  Trainer trainer(
      config.set("model.layers", R"([{"type": "dense", "units": 16}, "tanh", "dense"])"),
      rows.data());
  trainer.fit();
  const Model model = trainer.model(device());
  std::array<double, 3> mean{};
  for (Index i = 0; i < 600; ++i) mean[i % 3] += rows.inputs[i] / 200;
  const Explanation explanation = model.explain(rows.view().slice_rows(0, 20));
  std::vector<double> importances(3);
  for (Index row = 0; row < 20; ++row) {
    const auto with = [&](int columns) -> double {
      std::array x = mean;
      for (int i = 0; i < 3; ++i) x[i] = (columns >> i & 1) != 0 ? rows.inputs[3 * row + i] : x[i];
      return model.predict(ConstView(x.data(), 1, 3))[0];
    };
    const double triple =
        with(7) - with(3) - with(5) - with(6) + with(1) + with(2) + with(4) - with(0);
    double total = explanation.base[0];
    for (int i = 0; i < 3; ++i) {
      double exact = 0;
      for (int others = 0; others < 8; ++others) {
        exact += (with(others | 1 << i) - with(others)) /
                 (others == 0 || (others | 1 << i) == 7 ? 3 : 6);
      }
      // Only the interaction of all three is sampled. 32 pairs of walks leave an error of 4% of it.
      EXPECT_NEAR(explanation.shares[3 * row + i], exact, 0.15 * std::abs(triple) + 1e-5);
      total += explanation.shares[3 * row + i];
      importances[i] += std::abs(explanation.shares[3 * row + i]) / 20;
    }
    EXPECT_NEAR(total, with(7), 1e-5);
  }
  EXPECT_TRUE(close(model.importances(rows.view().slice_rows(0, 20)), importances, 1e-6, 0));
  const std::vector<double> alone = model.explain(rows.view().slice_rows(0, 1)).shares;
  EXPECT_TRUE(close(alone, {explanation.shares.begin(), explanation.shares.begin() + 3}, 0, 1e-5));
}

TEST(Explain, NamesTheUsersColumnsInTheirUnits) {
  const Folder folder;
  folder.write("t.csv", table_text("base,=colour,flag,y", 200, [](int i) {
                 return fmt::format("{},{},{},{}", i % 5, i / 5 % 2 == 0 ? "red" : "blue",
                                    i / 10 % 2, 1000.5 + 10 * (i % 5) + 100 * (i / 5 % 2));
               }));
  folder.write("one.csv", "flag,=colour,base\n1,blue,0\n");
  Config config = linear_config().set("data.train", folder / "t.csv").set("data.target", "y");
  config.set("data.task", "regression").set("data.validation", "0").set("training.epochs", "100");
  Trainer(config.set("output", folder / "run")).fit();
  using testing::ContainsRegex;
  EXPECT_THAT(
      run(folder, "matchstick explain run t.csv").out,
      ContainsRegex("=colour +(50.0|49.9)[0-9] +#{30}\nbase +(12.0|11.9)[0-9] +#{7}\nflag +0.0"));
  EXPECT_THAT(run(folder, "matchstick explain run one.csv --rows").out,
              ContainsRegex("^row,output,prediction,_base,base,'=colour,flag\n"
                            "0,y,1100.[0-9]+,1070.[0-9]+,-(20.0|19.9)[0-9]*,(50.0|49.9)"));
  const auto json = [&](const std::string& flags) {
    return detail::parse_json(run(folder, "matchstick explain run t.csv --json" + flags).out);
  };
  EXPECT_NEAR(json("")["importance"]["base"].get<double>(), 12, 0.1);
  EXPECT_NEAR(json(" --rows").at(199)["shares"]["base"].get<double>(), 20, 0.1);

  const Model model = Model::load(folder / "run");
  const auto predict = [&](const Cell& flag, const Cell& base) {
    return model.predict({{"base", base}, {"=colour", "red"}, {"flag", flag}});
  };
  EXPECT_EQ(predict("True", 1), predict(1, 1));
  EXPECT_EQ(predict("FALSE", 1), predict(0, 1));
  EXPECT_REJECTS(predict(1, "True"), "is not a number");
}

}  // namespace
}  // namespace matchstick::test
