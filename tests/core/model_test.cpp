#include <thread>

#include "core/src/model/metrics.hpp"
#include "core/src/model/sealed_file.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

constexpr const char* version_1 = "tests/fixtures/model-v1.safetensors";

std::vector<double> doubles(const std::vector<float>& values) {
  return {values.begin(), values.end()};
}

SUITE_ON_DEVICES(Models);

TEST_P(Models, ARowPredictsTheSameAloneAmongOthersAndAfterSaving) {
  const Problem problem(Task::classification, 100, 17, 4);
  Trainer trainer(Config::parse(R"({"training": {"epochs": 20}})"), problem.data());
  trainer.fit();
  const Folder folder;
  trainer.model().save(folder / "saved");
  const Model model = Model::load(folder / "saved", device());
  const ConstView rows = problem.inputs.view();
  const std::vector<double> all = doubles(model.predict(rows));
  EXPECT_TRUE(close(all, doubles(trainer.model().predict(rows)), 0, 1e-6));
  const std::vector<Index> classes = model.classify(rows);
  for (Index row = 0; row < 100; ++row) {
    const std::vector<double> alone = doubles(model.predict(rows.slice_rows(row, 1)));
    EXPECT_TRUE(close(alone, {all.begin() + 4 * row, all.begin() + 4 * row + 4}, 0, 1e-6));
    EXPECT_EQ(classes[row], std::ranges::max_element(alone) - alone.begin());
  }
}

TEST_P(Models, ManyThreadsMayPredict) {
  const Model model = Model::load(version_1, device());
  const std::vector<float> rows(2'000, 1.5F);
  const std::vector<float> expected = model.predict(rows);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(model.predict(rows), expected);
    });
  }
}

// The file must never be written again: it stands for the models that users have saved. NumPy
// computed the probabilities from its tensors and metadata.
TEST_P(Models, AVersion1FileOpensWhole) {
  const Model model = Model::load(version_1, device());
  EXPECT_EQ(model.task(), Task::classification);
  EXPECT_THAT(model.input_names(), testing::ElementsAre("length", "width"));
  EXPECT_THAT(model.output_names(), testing::ElementsAre("-1", "3", "9"));
  EXPECT_TRUE(close(doubles(model.predict(std::vector{2.0F, 25.0F})),
                    {0.3314495, 0.35927806, 0.30927244}, 0, 1e-6));
  const Folder folder;
  model.save(folder / "again");
  EXPECT_EQ(weights_of(Model::load(folder / "again")), weights_of(model));
}

// As above, for gaps, bins, categories and dates.
TEST(Model, AVersion1FileOfATablePredicts) {
  const Folder folder;
  folder.write("rows.csv", "size,colour,day\n2.5,red,2024-01-09\n,,2024-03-01\n40,pink,\n");
  const std::string model = std::filesystem::absolute("tests/fixtures/table-v1.safetensors");
  EXPECT_TRUE(
      close(values_of(read_table(run(folder, "matchstick predict '" + model + "' rows.csv").out)),
            {164.74895, 121.81357, 132.05863}, 1e-6, 0));
}

TEST(Model, RefusesRowsThatDoNotFit) {
  const Model model = Model::load(version_1);
  const std::vector<float> three{1, 2, 3};
  EXPECT_REJECTS(model.predict(three), "3 values aren't whole rows of 2");
  EXPECT_REJECTS(model.predict({three.data(), 1, 3}), "has 3 input columns, but the model takes 2");
  EXPECT_REJECTS(model.predict(std::vector{1.0F, INFINITY}), R"(row 0, column "width": inf)");
  EXPECT_TRUE(model.predict(std::vector<float>()).empty());
}

TEST(Model, AnOverflowIsAnErrorThatNamesTheRow) {
  const Config config = Config::parse(R"({
    "model": {"layers": [{"type": "dense", "init_gain": 1e9}]}, "loss": "mse"})");
  const Model model = Trainer(config, StepPlan{1, 1, 1}).model();
  EXPECT_REJECTS(model.predict(std::vector{1.0F, 3e38F}), "row 1: the values are so large");
}

TEST(Model, RefusesDamagedAndNewerFilesByName) {
  const std::string bytes = detail::read_file(version_1);
  const Folder folder;
  const auto changed = [&](const std::string& from, const std::string& to) {
    return folder.write("bad", std::string(bytes).replace(bytes.find(from), from.size(), to));
  };
  EXPECT_REJECTS(Model::load(changed(R"("format_version":"1")", R"("format_version":"3")")),
                 R"(bad: has the format version "3")");
  const auto resealed = [&](const std::string& from, const std::string& to) {
    const auto file = detail::parse_safetensors(detail::read_file(changed(from, to)));
    return folder.write("bad", detail::sealed_bytes(file, detail::model_format));
  };
  EXPECT_REJECTS(Model::load(changed("relu", "tanh")), "bad: is corrupted");
  EXPECT_REJECTS(Model::load(resealed("relu", "selu")), R"("selu" is not a layer)");
  EXPECT_REJECTS(Model::load(resealed("layers.0.bias", "layers.1.bias")),
                 R"(no tensor "layers.0.bias")");
  for (std::size_t place = 0; place < bytes.size(); place += 7) {
    std::string flipped = bytes;
    flipped[place] ^= 1;
    EXPECT_REJECTS(Model::load(folder.write("bad", flipped)), "bad: ") << place;
  }
  EXPECT_REJECTS(Model::load("tests/fixtures/pytorch/start-43.safetensors"), "no Matchstick model");
  for (std::size_t size = 0; size < bytes.size(); size += 37) {
    EXPECT_REJECTS(Model::load(folder.write("bad", bytes.substr(0, size))), "bad: ");
  }
}

Scores scores_for(const detail::Preprocessor& preprocessor, Index columns,
                  const std::vector<double>& outputs, const std::vector<double>& truth) {
  Stream stream;
  Buffer values = upload(stream, Scalar::float32, std::ssize(outputs) / columns, columns, outputs);
  return scores_of(detail::Predictions(std::move(values), preprocessor, 0.5), truth,
                   detail::ScoreDetail::full);
}

std::vector<double> listed(std::initializer_list<std::optional<double>> scores) {
  std::vector<double> values;
  for (const std::optional<double>& score : scores) values.push_back(score.value_or(NAN));
  return values;
}

// The expected values are scikit-learn's.
TEST(Metrics, MatchScikitLearn) {
  const Scores two =
      scores_for({Task::classification}, 1, {0.1, 0.4, 0.4, 0.8, 0.7}, {0, 0, 1, 1, 0});
  EXPECT_TRUE(close(listed({two.accuracy, two.f1, two.auc}), {0.6, 0.5, 0.75}, 1e-6, 0));
  EXPECT_TRUE(close(listed({two.average_precision, two.log_loss, two.brier}),
                    {0.75, 0.59191865, 0.212}, 1e-6, 0));

  const Scores three =
      scores_for({Task::classification}, 3,
                 {.6, .3, .1, .2, .5, .3, .5, .1, .4, .1, .2, .7, .3, .4, .3}, {0, 1, 2, 2, 0});
  EXPECT_TRUE(
      close(listed({three.accuracy, three.f1, three.auc}), {0.6, 0.61111111, 0.94444444}, 1e-6, 0));
  EXPECT_TRUE(close(listed({three.average_precision, three.log_loss, three.brier}),
                    {0.94444444, 0.73618226, 0.428}, 1e-6, 0));

  const Scores labels =
      scores_for({Task::multilabel}, 2, {.9, .2, .6, .7, .3, .1}, {1, 0, 0, 1, 1, 0});
  EXPECT_TRUE(
      close(listed({labels.accuracy, labels.f1, labels.auc}), {0.33333333, 0.75, 0.75}, 1e-6, 0));
  EXPECT_TRUE(close(listed({labels.average_precision, labels.log_loss, labels.brier}),
                    {0.91666667, 0.48513384, 0.16666667}, 1e-6, 0));

  const Scores values = scores_for({.task = Task::regression, .targets = {{"a"}, {"b", 10, 0.5}}},
                                   2, {1, 0, 2, 1, 4, 2}, {1, 11, 3, 12, 3, 17});
  EXPECT_TRUE(
      close(listed({values.rmse, values.mae, values.r2}), {1.4142136, 1, 0.38306452}, 1e-6, 0));
}

// Those of its confusion_matrix, DummyClassifier and DummyRegressor.
TEST(Metrics, TheConfusionMatrixAndTheConstantGuessMatchScikitLearn) {
  const Scores classes =
      scores_for({.task = Task::classification, .constant_guess = {0.2, 0.3, 0.5}}, 3,
                 {.6, .3, .1, .2, .5, .3, .5, .1, .4, .1, .2, .7, .3, .4, .3}, {0, 1, 2, 2, 0});
  EXPECT_EQ(classes.confusion, (std::vector<std::vector<Index>>{{1, 1, 0}, {0, 1, 0}, {1, 0, 1}}));
  const Scores& commonest = *classes.baseline;
  EXPECT_TRUE(close(listed({commonest.accuracy, commonest.f1, commonest.auc}),
                    {0.4, 0.19047619, 0.5}, 1e-6, 0));

  const Scores mean =
      *scores_for({.targets = {{"a"}}, .constant_guess = {2}}, 1, {0, 0, 0}, {1, 3, 6}).baseline;
  EXPECT_TRUE(close(listed({mean.rmse, mean.mae, mean.r2}), {2.4494897, 2, -0.42105263}, 1e-6, 0));
}

}  // namespace
}  // namespace matchstick::test
