#include "core/src/training/plan.hpp"

#include "core/src/data/split.hpp"
#include "core/src/files.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::Column;
using testing::Contains;
using testing::ElementsAre;

/// Plans a run on a table whose target is y.
detail::Plan plan_for(const std::string& table, const std::vector<std::string>& changes = {}) {
  const Folder folder;
  folder.write("t.csv", table);
  folder.write("swapped.csv", "y,b,a\n1,20,10\n");
  const std::string file =
      folder.write("c.json", R"({"data": {"train": "t.csv", "target": "y", "validation": 0}})");
  return detail::plan_from_files(Config::load(file, changes));
}

std::vector<double> inputs_of(const std::optional<detail::Dataset>& set) {
  Stream stream;
  return set ? download(stream, set->inputs.view()) : std::vector<double>();
}

TEST(Plan, ClassesAreSortedByValueWhateverTheirSpelling) {
  const detail::Plan plan = plan_for("x,y\n1,9\n2,-1\n3,10\n4,9.0\n");
  EXPECT_THAT(plan.preprocessor.output_names(), ElementsAre("-1", "9", "10"));
  EXPECT_EQ(plan.architecture.outputs(), 3);
  EXPECT_EQ(plan.architecture.layers.back().type, "softmax");
}

TEST(Plan, TwoClassesShareAnOutputExceptUnderCrossEntropy) {
  const std::string table = "x,y\n1,0\n2,1\n";
  EXPECT_EQ(plan_for(table).architecture.outputs(), 2);
  EXPECT_EQ(plan_for(table, {"loss=binary_cross_entropy"}).architecture.outputs(), 1);
  EXPECT_EQ(plan_for(table, {"loss=custom_error"}).architecture.outputs(), 1);
  EXPECT_REJECTS(plan_for(table, {"loss=mse", R"(model.layers=["dense", "softmax"])"}), "always 1");
}

TEST(Plan, GuessesTheTaskAndSaysSo) {
  const std::string values = "x,y\n1,0.37\n2,1.92\n3,-4.5\n";
  EXPECT_THAT(plan_for(values).notes, Contains(HasSubstr("regression with 1 target (a guess")));
  EXPECT_REJECTS(plan_for(values, {"loss=cross_entropy"}),
                 R"(the target "y" makes the task regression)");
  EXPECT_REJECTS(plan_for(values, {"loss=binary_cross_entropy"}),
                 R"(line 3, column "y": the target 1.92)");
  EXPECT_EQ(plan_for("x,y\n1,1\n2,2\n3,1\n", {"loss=mse"}).preprocessor.task, Task::regression);
  EXPECT_EQ(plan_for("x,y,z\n1,0,1\n2,1,1\n", {R"(data.target=["y", 2])"}).preprocessor.task,
            Task::multilabel);
}

TEST(Plan, RefusesWhatCannotBeTrained) {
  const std::string table = "a,b,y\n1,2,0\n3,4,1\n";
  EXPECT_REJECTS(plan_for(table, {"data.target=Y"}), R"(did you mean "y"?)");
  EXPECT_REJECTS(plan_for(table, {"data.target=3"}), "run from 0 to 2");
  EXPECT_REJECTS(plan_for(table, {"data.target=null"}), "data.target: is missing");
  EXPECT_REJECTS(plan_for(table, {"training.patience=2"}), "needs validation rows");
  EXPECT_REJECTS(plan_for(table, {R"(model.layers=["dense", "relu", "dense"])"}),
                 "layers[0].units: is missing");
  EXPECT_REJECTS(plan_for(table, {R"(model.layers=[{"type": "dense", "units": 5}])"}),
                 "targets need 2");
  EXPECT_REJECTS(plan_for("a,y\n1,1\n2,1\n"), "nothing to learn");
  EXPECT_REJECTS(plan_for("a,y\n"), "has no rows");
  EXPECT_REJECTS(plan_for("a,b,y\n1,2,0\n3,4,2\n5,6,0\n", {"data.test=swapped.csv"}),
                 R"(swapped.csv line 2, column "y": the label 1 is not one of)");
  EXPECT_REJECTS(plan_for("a,y\n1e300,0\n1,1\n", {"data.preprocess=none"}),
                 "too large for float32");
}

TEST(Plan, MatchesOtherFilesColumnsByName) {
  const auto plan =
      plan_for("a,b,y\n1,2,0\n3,4,1\n", {"data.test=swapped.csv", "data.preprocess=none"});
  EXPECT_THAT(inputs_of(plan.test), ElementsAre(10, 20));
}

TEST(Plan, ScalesInFloat64AndIgnoresAConstantColumn) {
  const auto plan =
      plan_for("flat,tiny,time,y\n14.62,1e-12,1700000000,0\n14.62,3e-12,1700000001,1\n");
  EXPECT_TRUE(close(inputs_of(plan.train), {0, -1, -1, 0, 1, 1}, 1e-6, 0));
  EXPECT_THAT(plan.notes, Contains(HasSubstr("1 constant, and so ignored: flat")));
}

TEST(Plan, FitsTheScalingOnTrainingRowsAlone) {
  std::string table = "x,y\n";
  for (int i = 0; i < 40; ++i) table += fmt::format("{},{}.5\n", i * i, i);
  double sum = 0;
  for (const double value : inputs_of(plan_for(table, {"data.validation=0.5"}).train)) sum += value;
  EXPECT_NEAR(sum, 0, 1e-5);
}

TEST(Plan, TargetsSuitWhatTheLastLayerCanGive) {
  const std::string table = "x,y\n1,3000.5\n2,-4000.5\n";
  const auto ending = [](const std::string& last) {
    return std::vector<std::string>{R"(model.layers=["dense", ")" + last + R"("])"};
  };
  EXPECT_REJECTS(plan_for(table, ending("tanh")),
                 "line 2, column \"y\": the target 3000.5 is outside");
  EXPECT_REJECTS(plan_for(table, ending("relu")), "line 3");
  const Column target = plan_for("x,y\n1,1.5\n2,10.5\n", ending("relu")).preprocessor.targets[0];
  EXPECT_EQ(target.offset, 0);
  EXPECT_DOUBLE_EQ(target.scale, 1 / 7.5);
  EXPECT_REJECTS(
      plan_for("x,y,z\n1,0,1\n2,1,0\n", {R"(data.target=["y", "z"])", "loss=cross_entropy"}),
      "not one-hot rows");
}

TEST(Plan, WarnsOfAWarmUpLongerThanTheRun) {
  EXPECT_THAT(plan_for("x,y\n1,0\n2,1\n", {"schedule.warmup_steps=5000"}).notes,
              Contains(HasSubstr("never reaches")));
}

TEST(Split, IsSeededAndStratifiedAndKeepsARareClassForTraining) {
  std::vector<float> labels(100, 0);
  std::fill(labels.begin() + 60, labels.end(), 1);
  labels.push_back(2);
  const detail::Table targets = detail::table_of({labels.data(), 101, 1}, "labels");
  const detail::Split split = detail::split_rows(targets, 0.5, 0, true);
  std::vector<int> held(3);
  for (const Index row : split.validation) ++held[static_cast<int>(labels[row])];
  EXPECT_THAT(held, ElementsAre(30, 20, 0));
  EXPECT_EQ(split.train.size(), 51);
  EXPECT_EQ(detail::split_rows(targets, 0.5, 0, true).train, split.train);
  EXPECT_NE(detail::split_rows(targets, 0.5, 1, true).train, split.train);
  EXPECT_THAT(plan_for("x,y\n1,0\n2,1\n", {"data.validation=0.15"}).notes,
              Contains(HasSubstr("too few")));
}

}  // namespace
}  // namespace matchstick::test
