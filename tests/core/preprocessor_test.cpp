
#include <set>

#include "core/src/config/defaults.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using detail::Dataset;
using testing::ElementsAre;

auto has_note(const std::string& text) { return testing::Contains(HasSubstr(text)); }

double soft_clip(double z) { return z / std::sqrt(1 + z * z / 36); }

TEST(Inputs, AGapGetsTheMedianAndAFlagAndIsCounted) {
  const auto plan = plan_for("b,y\n,0\n1,1\n2,0\n9,1\n5,\n");
  const double deviation = std::sqrt(38.0 / 3);
  const auto z = [&](double value) { return soft_clip((value - 4) / deviation); };
  EXPECT_TRUE(close(values_of(plan.sets->train), {z(2), 1, z(1), 0, z(2), 0, z(9), 0}, 1e-6, 0));
  EXPECT_THAT(plan.notes, has_note("1 missing value imputed: b (1)"));
  EXPECT_THAT(plan.notes, has_note("dropped 1 row without a target"));
  EXPECT_REJECTS(plan_for("a,b,y\n6,,2\n1,3,5\n", {"data.preprocess=none"}),
                 R"(line 2, column "b": has no value)");
}

TEST(Inputs, AConstantColumnIsHarmlessAndATinyOneIsLearntFrom) {
  const auto row = [](int i) { return fmt::format("14.62,{}e-12,{}", 1 + 2 * (i % 2), i % 2); };
  const auto plan = plan_for(table_text("flat,tiny,y", 1'000, row), {"data.test=other.csv"},
                             "flat,tiny,y\n99,3e-12,1\n14.62,1e-12,0\n");
  EXPECT_THAT(plan.notes, has_note("1 constant, and so ignored: flat"));
  EXPECT_TRUE(close(values_of(plan.sets->test), {0, soft_clip(1), 0, soft_clip(-1)}, 1e-6, 0));
}

TEST(Inputs, ValuesFarFromZeroStayDistinct) {
  const auto row = [](int i) { return fmt::format("{},{}", 1'700'000'000 + i, i % 2); };
  const std::vector<double> values = values_of(plan_for(table_text("time,y", 10, row)).sets->train);
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 10);
}

TEST(Inputs, EverythingIsFittedOnTheTrainingRowsAlone) {
  const auto plan =
      plan_for("x,c,y\n1,a,1.5\n3,b,3.5\n100,z,900\n,z,900\n",
               {"data.validation=0.5", "data.split=ordered", "data.preprocess=standard"});
  EXPECT_THAT(values_of(plan.sets->train), ElementsAre(-1, 1, 0, 1, 0, 1));
  EXPECT_THAT(values_of(plan.sets->validation), ElementsAre(98, 0, 0, 0, 0, 0));
  EXPECT_THAT(values_of(plan.sets->train, &Dataset::targets), ElementsAre(-1, 1));
  EXPECT_THAT(plan.preprocessor.constant_guess, ElementsAre(2.5));
}

TEST(Inputs, BinsRiseBetweenTheirEdgesAndHaveAMeanOfZero) {
  const auto row = [](int i) { return fmt::format("{},{}", (i % 3) * (i % 3), i % 2); };
  const auto plan = plan_for(table_text("x,y", 30, row), {"data.test=other.csv"}, "x,y\n2.5,0\n");
  const double z = soft_clip((2.5 - 5.0 / 3) / std::sqrt(26.0 / 9));
  EXPECT_TRUE(
      close(values_of(plan.sets->test), {z, (1 - 2.0 / 3) / 2, (0.5 - 1.0 / 3) / 2}, 1e-6, 0));
  EXPECT_EQ(plan_for(table_text("x,y", 29, row)).architecture.inputs(), 1);
  EXPECT_EQ(
      plan_for(table_text("x,y", 30, row), {"data.preprocess=standard"}).architecture.inputs(), 1);
}

TEST(Inputs, BinsKeepWithinTheWidthAndThreadsChangeNothing) {
  const auto row = [](int i) {
    std::string line = fmt::to_string(i % 2);
    for (int column = 0; column < 32; ++column)
      line += fmt::format(",{}", i / 2 * 7 % (150 + column));
    return line;
  };
  const std::string table = table_text(
      "y,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,z,aa,ab,ac,ad,ae,af,ag", 1'000, row);
  const auto alone = plan_for(table, {"training.threads=1"});
  EXPECT_EQ(alone.architecture.inputs(), 32 + detail::recipe::max_bins_in_all);
  EXPECT_TRUE(values_of(alone.sets->train) ==
              values_of(plan_for(table, {"training.threads=3"}).sets->train));
}

TEST(Inputs, CategoriesAreOneHotInNfcWithGapsApartAndUnseenOnesZero) {
  const auto plan = plan_for("c,y\ncafe\u0301,0\nTRUE,1\n,1\ncaf\u00e9,0\n",
                             {"data.test=other.csv"}, "y,C\n0,true\n1,tea\n0, caf\u00e9\n");
  EXPECT_THAT(values_of(plan.sets->train), ElementsAre(1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0));
  EXPECT_THAT(values_of(plan.sets->test), ElementsAre(0, 1, 0, 0, 0, 0, 1, 0, 0));
  EXPECT_THAT(plan.notes,
              has_note(R"(1 cell with a category unseen in training: c (1, such as "tea"))"));
  EXPECT_THAT(
      values_of(plan_for("zip,y\n10,0\n7,1\n10.0,1\n", {"data.categorical=zip"}).sets->train),
      ElementsAre(1, 0, 0, 1, 1, 0));
}

TEST(Inputs, IdsAndFreeTextAreLeftOutWithANote) {
  const auto row = [](int i) {
    return fmt::format("{0},{1},K{0},note number {0} here,same,,{1},{2}", i, i * 37 % 101, i % 2);
  };
  const std::string table = table_text("n,user_id,code,note,flat,void,x,y", 40, row);
  const auto plan = plan_for(table);
  EXPECT_THAT(names_of(plan.preprocessor.inputs), ElementsAre("x"));
  EXPECT_THAT(plan.notes, has_note("left out: n (an id), user_id (an id), code (an id), note (free "
                                   "text), flat (constant), void (empty)"));
  EXPECT_EQ(plan_for(table, {"data.categorical=code", "data.ignore=x"}).architecture.inputs(), 40);

  const auto name = [](int i) { return fmt::format("K{},{}", i, i % 2); };
  const std::string ids = table_text("code,y", 10'001, name);
  EXPECT_REJECTS(plan_for(ids), "has no column to learn from: code (an id)");
  EXPECT_REJECTS(plan_for(ids, {"data.categorical=code"}), "10001 categories");
}

TEST(Inputs, ColumnsMatchWhateverTheirCaseUnlessThatIsAmbiguous) {
  const auto test_of = [](const std::string& train, const std::string& test) {
    return values_of(
        plan_for(train, {"data.test=other.csv", "data.preprocess=none"}, test).sets->test);
  };
  EXPECT_THAT(test_of("\u00c9,b,Y\n1,2,0\n3,4,1\n", "y, B ,e\u0301\n1,20,10\n"),
              ElementsAre(10, 20));
  EXPECT_THAT(test_of("t,T,y\n1,2,0\n3,4,1\n", "T,t,y\n20,10,1\n"), ElementsAre(10, 20));
  EXPECT_REJECTS(test_of("t,T,y\n1,2,0\n3,4,1\n", "T,y\n20,1\n"), "differ only in case");
}

TEST(Labels, AnySpellingGivesTheSameClassesAndKeepsItsText) {
  for (const std::vector<std::string>& labels :
       std::vector<std::vector<std::string>>{{"0", "1", "2"},
                                             {"1", "2", "3"},
                                             {"-1", "3", "10"},
                                             {"a", "b", "c"},
                                             {"-1", "+1", "02"}}) {
    const auto row = [&](int i) { return fmt::format("{},{}", i, labels[2 - i % 3]); };
    const auto plan = plan_for(table_text("x,y", 4, row));
    EXPECT_EQ(plan.preprocessor.labels, labels);
    EXPECT_EQ(plan.architecture.outputs(), 3);
    EXPECT_THAT(values_of(plan.sets->train, &Dataset::targets), ElementsAre(2, 1, 0, 2));
  }
  EXPECT_THAT(plan_for("x,y\n1,1\n2,0\n3,1.0\n").preprocessor.labels, ElementsAre("0", "1"));
}

TEST(Labels, AnUnknownOneIsAnErrorThatTheLabelMapSettles) {
  const std::string train = "x,y\n1,yes\n2,no\n";
  const std::string test = "x,y\n1,yes.\n";
  EXPECT_REJECTS(plan_for(train, {"data.test=other.csv"}, test),
                 R"(other.csv line 2, column "y": the label "yes." is not one of the model's 2 )"
                 "classes (no, yes); data.label_map");
  EXPECT_THAT(plan_for(train, {"data.test=other.csv", R"(data.label_map={"yes.": "yes"})"}, test)
                  .sets->test->truth,
              ElementsAre(1));
  const auto values = plan_for("x,y\n1,low\n2,2.5\n", {"data.label_map.low=0.5"});
  EXPECT_EQ(values.preprocessor.task, Task::regression);
  EXPECT_THAT(values.sets->train->truth, ElementsAre(0.5, 2.5));
}

TEST(Labels, ThoseThatLookAlikeGetAWarningAsCategoriesDo) {
  const auto plan = plan_for("c,y\nred,yes\nred.,yes.\n");
  EXPECT_THAT(plan.notes, has_note(R"(warning: "yes" and "yes." are different classes)"));
  EXPECT_THAT(plan.notes, has_note(R"(warning: "red" and "red." are different categories of c)"));
}

TEST(Labels, ThePositiveClassComesSecond) {
  const std::string table = "x,y\n1,fraud\n2,ok\n";
  EXPECT_THAT(plan_for(table, {"data.positive_class=fraud"}).preprocessor.labels,
              ElementsAre("ok", "fraud"));
  EXPECT_REJECTS(plan_for(table, {"data.positive_class=frauds"}), R"(did you mean "fraud"?)");
}

TEST(Labels, SeveralColumnsOfYesAndNoAreMultilabel) {
  const auto plan = plan_for("x,y,z\n1,yes,FALSE\n2,no,TRUE\n", {R"(data.target=["y", "z"])"});
  EXPECT_EQ(plan.preprocessor.task, Task::multilabel);
  EXPECT_THAT(plan.sets->train->truth, ElementsAre(1, 0, 0, 1));
  EXPECT_REJECTS(plan_for("x,y\n1,a\n2,b\n", {"data.task=regression"}),
                 R"(the target "a" is not a number)");
}

TEST(Labels, ARareClassStaysInTrainingWithAWarning) {
  const auto row = [](int i) { return fmt::format("{},{}", i % 7, i < 40 ? "a" : "b"); };
  const auto plan = plan_for(table_text("x,y", 41, row), {"data.validation=0.5"});
  EXPECT_THAT(plan.sets->train->truth, testing::Contains(1));
  EXPECT_THAT(
      plan.notes,
      has_note(R"(warning: classes that stay in training, with no row to validate: "b" (1 row))"));
}

TEST(Weights, RowsTimesClassesHaveAMeanOfOneInTraining) {
  const std::string table = "x,w,y\n1,2,a\n2,2,a\n3,4,a\n4,8,b\n";
  const auto weights = [&](const std::vector<std::string>& changes) {
    const auto plan = plan_for(table, changes);
    EXPECT_FALSE(plan.preprocessor.changes_nothing());
    return values_of(plan.sets->train, &Dataset::weights);
  };
  EXPECT_TRUE(plan_for(table).sets->train->weights.view().empty());
  EXPECT_THAT(weights({"data.weight=w"}), ElementsAre(0.5, 0.5, 1, 2));
  EXPECT_THAT(weights({"data.class_weights.b=5"}), ElementsAre(0.5, 0.5, 0.5, 2.5));
  EXPECT_TRUE(
      close(weights({"data.class_weights=balanced"}), {2.0 / 3, 2.0 / 3, 2.0 / 3, 2}, 1e-6, 0));

  const auto both =
      plan_for(table, {"data.weight=w", "data.class_weights.a=3", "data.test=other.csv"},
               "y,w,x\nb,16,0\na,16,0\n");
  EXPECT_THAT(names_of(both.preprocessor.inputs), ElementsAre("x"));
  EXPECT_THAT(values_of(both.sets->train, &Dataset::weights), ElementsAre(0.75, 0.75, 1.5, 1));
  EXPECT_THAT(values_of(both.sets->test, &Dataset::weights), ElementsAre(2, 6));
  EXPECT_FALSE(plan_for("x,y\n1,0\n2,1\n", {"data.preprocess=none", "data.class_weights.1=2"})
                   .preprocessor.changes_nothing());
}

TEST(Weights, RefusesThoseThatMakeNoSense) {
  EXPECT_REJECTS(plan_for("x,w,y\n1,1,a\n2,-1,b\n", {"data.weight=w"}),
                 R"(line 3, column "w": a weight must)");
  EXPECT_REJECTS(plan_for("x,w,y\n1,,a\n2,1,b\n", {"data.weight=w"}),
                 R"(line 2, column "w": a weight must)");
  EXPECT_REJECTS(plan_for("x,w,y\n1,0,a\n2,0,b\n", {"data.weight=w"}), "add up to 0");
  EXPECT_REJECTS(plan_for("x,y\n1,a\n2,b\n", {"data.class_weights.c=2"}), R"("c" is not a class)");
  EXPECT_REJECTS(plan_for("x,y\n1,0.5\n2,1.5\n", {"data.class_weights=balanced"}),
                 "is for classification");
}

TEST(Labels, CodesStayApartInAnyDialect) {
  const auto classes = [](const std::vector<std::string>& labels, const std::string& task) {
    const auto row = [&](int i) { return fmt::format("{};{}", i % 5, labels[i % 3]); };
    return plan_for(table_text("x;y", 12, row), {"data.task=" + task}).preprocessor.labels.size();
  };
  EXPECT_EQ(classes({"3,1", "3,10", "3,2"}, "classification"), 3);
  EXPECT_EQ(classes({"007", "7", "2"}, "auto"), 3);
  EXPECT_EQ(classes({"1", "1.0", "2"}, "auto"), 2);
  EXPECT_EQ(classes({"3.1", "3.10", "3.2"}, "auto"), 0);  // a regression
}

}  // namespace
}  // namespace matchstick::test
