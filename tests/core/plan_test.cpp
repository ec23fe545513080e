#include "core/src/training/plan.hpp"

#include "core/src/preprocess/split.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using detail::Column;
using testing::Contains;
using testing::ElementsAre;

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
  EXPECT_REJECTS(plan_for(table, {"data.target=yy"}), R"(did you mean "y"?)");
  EXPECT_REJECTS(plan_for(table, {"data.target=3"}), "run from 0 to 2");
  EXPECT_REJECTS(plan_for(table, {"data.target=null"}), "data.target: is missing");
  EXPECT_REJECTS(plan_for(table, {"training.patience=2"}), "needs validation rows");
  EXPECT_REJECTS(plan_for(table, {R"(model.layers=["dense", "relu", "dense"])"}),
                 "layers[0].units: is missing");
  EXPECT_REJECTS(plan_for(table, {R"(model.layers=[{"type": "dense", "units": 5}])"}),
                 "targets need 2");
  EXPECT_REJECTS(plan_for("a,y\n1,1\n2,1\n"), "nothing to learn");
  const auto name = [](int i) { return fmt::format("1,K{}", i); };
  EXPECT_REJECTS(plan_for(table_text("a,y", 30, name)), "hardly repeats");
  EXPECT_REJECTS(plan_for("a,y\n1,\n2,NA\n"), "no row has a target");
  EXPECT_REJECTS(plan_for("a,y\n"), "has no rows");
  EXPECT_REJECTS(
      plan_for("a,b,y\n1,2,0\n3,4,2\n5,6,0\n", {"data.test=other.csv"}, "y,b,a\n1,20,10\n"),
      R"(other.csv line 2, column "y": the label "1" is not one of)");
  EXPECT_REJECTS(plan_for("a,y\n1e300,0\n1,1\n", {"data.preprocess=none"}),
                 "too large for float32");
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

TEST(Plan, TheDefaultBatchLeavesNoSmallRemainder) {
  const std::string table =
      table_text("x,y", 522, [](int i) { return fmt::format("1,{}", i % 2); });
  EXPECT_EQ(plan_for(table).settings.training.integer("batch_size"), 58);
  EXPECT_EQ(plan_for(table, {"data.preprocess=standard"}).settings.training.integer("batch_size"),
            174);
  EXPECT_EQ(plan_for(table, {"training.batch_size=256"}).settings.training.integer("batch_size"),
            256);
}

TEST(Plan, WarnsOfAWarmUpLongerThanTheRun) {
  EXPECT_THAT(plan_for("x,y\n1,0\n2,1\n", {"schedule.warmup_steps=5000"}).notes,
              Contains(HasSubstr("never reaches")));
}

TEST(Split, IsSeededAndStratifiedAndKeepsARareClassForTraining) {
  std::vector<double> labels(100, 0);
  std::fill(labels.begin() + 60, labels.end(), 1);
  labels.push_back(2);
  const std::vector<Index> rows = detail::all_rows(101);
  const auto split_by = [&](Index seed) {
    return detail::Splitter(rows, labels, {}, {.split_seed = seed}).hold_out(0.5);
  };
  const detail::Split split = split_by(0);
  std::vector<int> held(3);
  for (const Index row : split.validation) ++held[static_cast<int>(labels[row])];
  EXPECT_THAT(held, ElementsAre(30, 20, 0));
  EXPECT_EQ(split.train.size(), 51);
  EXPECT_EQ(split_by(0).train, split.train);
  EXPECT_NE(split_by(1).train, split.train);
  EXPECT_THAT(detail::Splitter(rows, labels, {}, {.split = "ordered"}).hold_out(0.03).validation,
              ElementsAre(98, 99, 100));
  EXPECT_THAT(plan_for("x,y\n1,0\n2,1\n", {"data.validation=0.15"}).notes,
              Contains(HasSubstr("too few")));
}

}  // namespace
}  // namespace matchstick::test
