// What the defaults do for a table: encodings that the targets shape, averaged weights, and an
// ensemble that still behaves as one network did.

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/src/preprocess/rounding.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using detail::Input;
using testing::IsEmpty;
using testing::SizeIs;

/// The target jumps at x = 0.3, and each of 70 shops and 40 prices adds an amount of its own.
std::string shop_table(int rows) {
  const std::vector<double> noise = random_values(3 * Index{rows}, 1);
  const std::vector<double> amounts = random_values(110, 2);
  return table_text("x,noise,shop,price,y", rows, [&](int i) {
    const double x = noise[i];
    const int shop = i % 70;
    const int price = i / 3 % 40;
    const double y = (x > 0.3 ? 2 : 0) + amounts[shop] + amounts[70 + price] + noise[rows + i] / 10;
    return fmt::format("{:.4f},{:.4f},{},{}.99,{:.4f}", x, noise[2 * rows + i], shop, price, y);
  });
}

const std::string shop_is_a_category = "data.categorical=shop";

Config shop_config(const Folder& folder, int rows = 400) {
  folder.write("t.csv", shop_table(rows));
  return Config::parse(R"({"data": {"train": "t.csv", "target": "y", "categorical": "shop"},
                           "training": {"epochs": 2, "device": "cpu"}})",
                       folder.path());
}

TEST(Supervision, FindsStepsEffectsAndIdleColumns) {
  const auto plan = plan_for(shop_table(800), {shop_is_a_category});
  const std::vector<Input>& inputs = plan.preprocessor.inputs;
  EXPECT_TRUE(std::ranges::any_of(
      inputs[0].bins, [](const detail::Bin& bin) { return bin.low > 0.28 && bin.high < 0.32; }));
  EXPECT_THAT(inputs[1].bins, SizeIs(16));
  EXPECT_THAT(inputs[1].effects, IsEmpty());
  EXPECT_EQ(inputs[1].weight, 0.35);
  EXPECT_GT(inputs[0].weight, 1);
  EXPECT_EQ(inputs[2].width(), 32 + 1);
  EXPECT_THAT(inputs[2].categories, SizeIs(70));
  // A small category has a one-hot input or an effect, but never both.
  EXPECT_THAT(inputs[2].effects, testing::ElementsAre(SizeIs(70 - 32)));
  EXPECT_THAT(inputs[3].effects, testing::ElementsAre(SizeIs(40)));
}

TEST(Supervision, ShrinksIdleColumnsIfTheyAreManyForTheRows) {
  constexpr int rows = 100;
  constexpr Index columns = 51;
  const std::vector<double> x = random_values(rows * columns, 1);
  const auto row = [&](int i) {
    return fmt::format("{},{}", fmt::join(std::span(x).subspan(i * columns, columns), ","),
                       x[i * columns]);
  };
  const std::string header = fmt::format("c{},y", fmt::join(detail::all_rows(columns), ",c"));
  const auto plan = plan_for(table_text(header, rows, row), {"data.validation=0"});
  const std::vector<Input>& inputs = plan.preprocessor.inputs;
  EXPECT_EQ(inputs[0].weight_of(detail::feature::Clipped()), 1);
  EXPECT_NEAR(inputs[1].weight_of(detail::feature::Clipped()), std::sqrt(2.0 / 50), 1e-9);
}

TEST(Supervision, TakesAGroupAsOnePieceOfEvidenceAboutItself) {
  const std::vector<double> draws = random_values(60, 1);
  const auto row = [&](int i) {
    return fmt::format("s{},{},{}", i % 30, draws[i % 30], draws[30 + i % 30]);
  };
  const std::string table = table_text("shop,size,y", 1200, row);
  const auto bins = [&](const std::string& change) {
    return plan_for(table, {change, "data.validation=0"}).preprocessor.inputs[0].bins.size();
  };
  EXPECT_EQ(bins("data.group=shop"), 16);
  EXPECT_GT(bins("data.ignore=shop"), 16);
}

TEST(Supervision, CategoriesWithEnoughRowsToLearnFromKeepTheirOneHotInputs) {
  const auto plan = plan_for(shop_table(70 * 20), {shop_is_a_category});
  EXPECT_EQ(plan.preprocessor.inputs[2].width(), 70);
  EXPECT_THAT(plan.preprocessor.inputs[2].effects, IsEmpty());
  const auto larger = plan_for(shop_table(70 * 50), {shop_is_a_category});
  EXPECT_EQ(larger.preprocessor.inputs[2].width(), 70 + 1);
}

TEST(Supervision, AStepNeverMakesAColumnNeedFloat64) {
  const auto jump = [](int i) { return fmt::format("{},{}", 20 + i / 100.0, i < 333 ? 0.5 : 9.5); };
  const auto plan = plan_for(table_text("x,y", 1000, jump));
  const Input& input = plan.preprocessor.inputs[0];
  ASSERT_THAT(input.bins, SizeIs(16 + 1));
  EXPECT_NEAR(input.bins.back().low, 23.325, 0.02);
  EXPECT_NEAR(input.bins.back().high, 23.325, 0.02);
  EXPECT_FALSE(input_needs_float64(input));
}

TEST(Supervision, FindsNothingInNoiseAndNoEffectsInACurve) {
  constexpr int rows = 200;
  constexpr int columns = 200;
  const std::vector<double> noise = random_values(Index{rows} * columns, 3);
  std::string header = "y";
  for (int i = 1; i < columns; ++i) header += fmt::format(",{}{}", i % 2 == 0 ? "x" : "c", i);
  const auto plan = plan_for(table_text(header, rows, [&](int row) {
    std::string line = noise[Index{row} * columns] > 0 ? "yes" : "no";
    for (int i = 1; i < columns; ++i) {
      const int level = static_cast<int>(10 * (noise[row * columns + i] + 1));
      line += fmt::format(",{}{}", i % 2 == 0 ? "" : "k", level);
    }
    return line;
  }));
  for (const Input& input : plan.preprocessor.inputs) {
    EXPECT_EQ(input.weight, 1) << input.name;
    EXPECT_THAT(input.effects, IsEmpty()) << input.name;
  }

  const auto wave = [](int i) { return fmt::format("{},{}", i % 100, std::sin(i % 100 / 3.0)); };
  EXPECT_THAT(plan_for(table_text("x,y", 1000, wave)).preprocessor.inputs[0].effects, IsEmpty());
}

TEST(Supervision, ARowsEffectsNeverComeFromItsOwnGroup) {
  // A shop says all about its rows' targets, but nothing about another shop's.
  const std::vector<double> amounts = random_values(100, 4);
  const std::string table = table_text("owner,shop,y", 600, [&](int i) {
    return fmt::format("o{0},s{0},{1:.4f}", i % 100, amounts[i % 100]);
  });
  EXPECT_THAT(plan_for(table, {"data.ignore=owner"}).preprocessor.inputs[0].effects, SizeIs(1));
  EXPECT_THAT(plan_for(table, {"data.group=owner"}).preprocessor.inputs[0].effects, IsEmpty());
}

TEST(Supervision, TrainingRowsAreEncodedOutOfFoldAlsoWhenTrainedAgain) {
  const Folder folder;
  const Config config = shop_config(folder).set("data.test", "t.csv").set("training.epochs", "1");
  const detail::Plan plan = detail::plan_from_files(config);
  EXPECT_FALSE(values_of(plan.sets->train) == values_of(plan.sets->test));

  Trainer(Config(config).set("output", folder / "run")).fit();
  const detail::Plan again = detail::plan_from_files(Config(config).set("model.weights", "run"));
  EXPECT_TRUE(values_of(again.sets->train) == values_of(plan.sets->train));
  EXPECT_TRUE(values_of(again.sets->test) == values_of(plan.sets->test));
}

TEST(Supervision, FineTuningHidesTheTargetsThatTheModelsEffectsCameFrom) {
  const std::vector<double> amounts = random_values(300, 5);
  const auto table = [&](int rows, int seed) {
    const std::vector<double> noise = random_values(1300, seed, -2, 2);
    return table_text("shop,y", rows, [&](int i) {
      return fmt::format("s{},{:.4f}", i % 300, amounts[i % 300] + noise[i]);
    });
  };
  const Folder folder;
  folder.write("t.csv", table(1200, 6));
  const Config config = Config::parse(R"({"data": {"train": "t.csv", "test": "t.csv", "target": "y",
    "validation": 0}, "training": {"epochs": 1, "device": "cpu"}})",
                                      folder.path());
  Trainer(Config(config).set("output", folder / "run")).fit();
  const auto takes_the_models_effects = [&](int rows, int seed) {
    folder.write("t.csv", table(rows, seed));
    const auto plan = detail::plan_from_files(Config(config).set("model.weights", "run"));
    EXPECT_EQ(plan.settings.optimizer.number("weight_decay"), 0.5);
    return values_of(plan.sets->train) == values_of(plan.sets->test);
  };
  EXPECT_FALSE(takes_the_models_effects(1201, 6));
  EXPECT_FALSE(takes_the_models_effects(400, 6));
  EXPECT_TRUE(takes_the_models_effects(1200, 7));
}

TEST(Supervision, CategoriesHeldAsIndicesExpandToTheSameInputs) {
  const std::string table = shop_table(800);
  const auto plan = plan_for(table, {shop_is_a_category});
  const Input& shop = plan.preprocessor.inputs[2];
  const detail::OneHotLayout layout{{{32, static_cast<float>(shop.weight)}, {}}, 33};
  for (const double value : {0.0, 31.0, 49.0, -1.0, double{NAN}}) {
    std::vector<float> stored(2);
    std::vector<float> expanded(33);
    std::vector<float> expected(33);
    shop.encode_as_index(value, stored.data());
    layout.expand({expanded.data(), 1, 33}, {stored.data(), 1, 2});
    shop.encode(value, expected.data());
    EXPECT_EQ(expanded, expected) << value;
  }
}

TEST(TableRecipe, GivesWayToWhatTheConfigSays) {
  const Folder folder;
  const auto chosen = [&](const std::string& key, const std::string& value) {
    const Config config = shop_config(folder, 100).set("training.epochs", "null").set(key, value);
    return nlohmann::json::parse(Trainer(config).config().json());
  };
  const nlohmann::json plain = chosen("training.seed", "0");
  EXPECT_EQ(plain["training"]["ensemble"], 5);
  EXPECT_EQ(plain["training"]["average"], 0.15);
  EXPECT_TRUE(plain["training"].at("patience").is_number());
  EXPECT_TRUE(chosen("training.epochs", "50")["training"]["patience"].is_null());
  EXPECT_EQ(chosen("data.validation", "0.2")["training"]["ensemble"], 1);
  EXPECT_EQ(chosen("training.ensemble", "1")["training"]["ensemble"], 1);
  EXPECT_EQ(chosen("training.average", "0")["training"]["average"], 0);
  EXPECT_EQ(chosen("optimizer.learning_rate", "0.002")["optimizer"]["learning_rate"], 0.002);
  const nlohmann::json own_layers = chosen("model.layers", R"(["dense"])");
  EXPECT_EQ(own_layers["training"]["ensemble"], 1);
  EXPECT_EQ(own_layers["training"]["average"], 0);
}

TEST(TableRecipe, ManyClassesGetTenMembersIfTheRowsFillTheirFolds) {
  const auto members = [](int rows, int classes) {
    const auto row = [&](int i) { return fmt::format("{}.5,c{}", i, i % classes); };
    return plan_for(table_text("x,y", rows, row), {"data.validation=null"}).members();
  };
  EXPECT_EQ(members(60, 5), 5);
  EXPECT_EQ(members(60, 6), 10);
  EXPECT_EQ(members(48, 6), 5);
  EXPECT_EQ(members(24, 6), 1);
}

TEST(TableRecipe, TheEnsembleCanBeSteppedAndTrainedFurther) {
  const Folder folder;
  const Config config = shop_config(folder).set("schedule", "constant");
  const std::vector<float> row{0.5, 0, 7, 3.99F};
  const std::vector<float> far_target{50};
  const auto step_and_predict = [&](Trainer& trainer) {
    for (int i = 0; i < 20; ++i) trainer.step({row.data(), 1, 4}, {far_target.data(), 1, 1});
    EXPECT_GT(trainer.recent_loss(), 0);
    return trainer.model().predict(row)[0];
  };
  Trainer unfitted(config);
  const float untrained = unfitted.model().predict(row)[0];
  EXPECT_GT(step_and_predict(unfitted), untrained + 1);

  Trainer trainer(Config(config).set("output", folder / "run"));
  std::set<float> in_callbacks;
  trainer.on_epoch(
      [&](const EpochReport&) { in_callbacks.insert(trainer.model().predict(row)[0]); });
  EXPECT_THAT(trainer.fit().members, SizeIs(5));
  EXPECT_THAT(in_callbacks, SizeIs(5 * 2));
  const float fitted = trainer.model().predict(row)[0];
  EXPECT_GT(step_and_predict(trainer), fitted + 1);

  Trainer further(Config(config).set("model.weights", "run").set("optimizer.learning_rate", "0"));
  Trainer stepped(Config(config).set("model.weights", "run"));
  for (Trainer* each : {&further, &stepped}) {
    float predicted = 0;
    each->predict({row.data(), 1, 4}, {&predicted, 1, 1});
    EXPECT_EQ(predicted, fitted);
  }
  EXPECT_GT(step_and_predict(stepped), fitted + 1);
  EXPECT_THAT(further.fit().members, SizeIs(5));
  EXPECT_EQ(further.model().predict(row)[0], fitted);
}

SUITE_ON_ENGINES(ShortEpochs, "cpu", "layered", "fused");

/// A GPU trains such epochs in rounds, ahead of the callbacks.
Config short_epochs() {
  return busy_config()
      .set("training.batch_size", "32")
      .set("training.epochs", "12")
      .set("training.patience", "null");
}

const Problem& few_rows() {
  static const Problem rows(Task::regression, 90, 5, 1);
  return rows;
}

TEST_P(ShortEpochs, TheKeptWeightsAreTheRunningAverageUpToTheBestEpoch) {
  const Config config = here(short_epochs()).set("training.average", "0.5");
  Trainer watched(config, few_rows().data());
  std::vector<double> average;
  std::vector<double> best;
  watched.on_epoch([&](const EpochReport& report) {
    const std::vector<double> weights = weights_of(watched.model());
    const double share = 1 / (1 + 0.5 * static_cast<double>(report.epoch - 1));
    average.resize(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i)
      average[i] += share * (weights[i] - average[i]);
    if (report.best) best = average;
  });
  const Summary summary = watched.fit();
  EXPECT_GT(summary.best_epoch, 2);
  EXPECT_TRUE(close(weights_of(watched.model()), best, 1e-5, 1e-6));

  Trainer unwatched(config, few_rows().data());
  double best_loss = 0;
  unwatched.on_epoch([&](const EpochReport& report) {
    if (report.best) best_loss = report.validation->loss;
  });
  unwatched.fit();
  EXPECT_EQ(weights_of(unwatched.model()), weights_of(watched.model()));
  EXPECT_NEAR(best_loss, summary.validation->loss, 1e-5 * best_loss);
}

void expect_exact_resumes(const Config& config) {
  const Folder folder;
  const auto trainer_in = [&](const std::string& name) {
    return Trainer(Config(config).set("output", folder / name), few_rows().data());
  };
  trainer_in("whole").fit();
  Trainer stopped = trainer_in("broken");
  stopped.on_epoch([&](const EpochReport& report) {
    if (report.epoch == 3) stopped.stop();
  });
  EXPECT_EQ(stopped.fit().epochs, 3);
  Trainer interrupted = trainer_in("broken");
  interrupted.on_progress([calls = 0](double) mutable {
    if (++calls == 4) throw std::bad_exception();
  });
  EXPECT_THROW(interrupted.fit(ExistingRun::resume), std::bad_exception);
  trainer_in("broken").fit(ExistingRun::resume);
  for (const std::string name : {"/model.safetensors", "/history.jsonl"}) {
    EXPECT_TRUE(folder.read("whole" + name) == folder.read("broken" + name)) << name;
  }
}

TEST_P(ShortEpochs, AnAveragedEnsembleResumesExactlyAfterAStopOrAnInterruption) {
  expect_exact_resumes(
      here(short_epochs()).set("training.average", "0.3").set("training.ensemble", "3"));
}

TEST_P(ShortEpochs, SoDoesOneWithNoValidation) {
  expect_exact_resumes(
      here(short_epochs()).set("data.validation", "0").set("training.ensemble", "3"));
}

SUITE_ON_DEVICES(EffectsOnDevices);

TEST_P(EffectsOnDevices, RowsOfNumbersGiveTheModelsPredictions) {
  const Folder folder;
  Trainer trainer(
      shop_config(folder, 800).set("training.ensemble", "1").set("training.device", GetParam()));
  trainer.fit();
  const std::vector<double> rows{0.5, 0, 7,  3.99, 0.1, 0, 49,  12.99,
                                 0.1, 0, 99, 12.5, NAN, 0, NAN, NAN};
  const std::vector<float> expected = trainer.model().predict(ConstView(rows.data(), 4, 4));
  const Buffer on_device = upload(stream(), Scalar::float32, 4, 4, rows);
  Buffer out(device(), Scalar::float32, 4, 1);
  trainer.predict(on_device.view(), out.view(), stream().cuda_handle());
  EXPECT_TRUE(
      close(download(stream(), out.view()), {expected.begin(), expected.end()}, 1e-4, 1e-4));
}

}  // namespace
}  // namespace matchstick::test
