// Validation rows share no group with the training rows, and in order they come after them.

#include <numeric>
#include <random>
#include <set>

#include "core/src/preprocess/split.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using Texts = std::vector<std::string>;

/// A row's target is 1,000 times its customer, plus its row number and a half.
template <class CustomerOf>
std::string customer_table(int rows, const CustomerOf& customer_of) {
  return table_text("customer,x,y", rows, [&](int i) {
    const int customer = customer_of(i);
    return fmt::format("c{},{},{}.5", customer, i % 7, 1000 * customer + i);
  });
}

int customer_of(double target) { return static_cast<int>(target) / 1000; }
int row_of(double target) { return static_cast<int>(target) % 1000; }

void expect_no_shared_customer(const std::vector<double>& train, const std::vector<double>& held) {
  std::set<int> customers;
  for (const double target : held) customers.insert(customer_of(target));
  EXPECT_FALSE(customers.empty());
  for (const double target : train) ASSERT_FALSE(customers.contains(customer_of(target))) << target;
}

TEST(Groups, StayOnOneSideOfEverySplitAndFold) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    const std::string table =
        customer_table(120, [&](int) { return static_cast<int>(random() % (3 + 6 * seed)); });
    Texts changes{"data.group=customer", "data.validation=0.15",
                  fmt::format("data.split_seed={}", seed)};
    const detail::Plan plan = plan_for(table, changes);
    EXPECT_THAT(names_of(plan.preprocessor.inputs), testing::ElementsAre("x"));
    EXPECT_EQ(plan.sets->train->rows() + plan.sets->validation->rows(), 120);
    EXPECT_EQ(plan.sets->validation_caveat, "");
    expect_no_shared_customer(plan.sets->train->truth, plan.sets->validation->truth);

    changes.emplace_back("training.ensemble=3");
    const auto sets = plan_for(table, changes).sets;
    ASSERT_EQ(sets->folds.size(), 3);
    for (const detail::Fold& fold : sets->folds) {
      std::vector<double> train;
      for (const std::int32_t row : fold.train) train.push_back(sets->train->truth[row]);
      expect_no_shared_customer(train, fold.validation.truth);
    }
  }
}

TEST(Groups, InOrderNoTrainingRowComesLater) {
  const Texts changes{"data.group=customer", "data.validation=0.2", "data.split=ordered"};
  const auto sets =
      plan_for(customer_table(100, [](int i) { return i / 10 - (i % 10 == 5 && i > 10 ? 1 : 0); }),
               changes)
          .sets;
  expect_no_shared_customer(sets->train->truth, sets->validation->truth);
  EXPECT_LT(row_of(sets->train->truth.back()), row_of(sets->validation->truth.front()));
  EXPECT_REJECTS(plan_for(customer_table(100, [](int i) { return i % 10; }), changes),
                 "its groups overlap in time");
}

TEST(Groups, BadOnesAreRefusedByName) {
  const std::string table = customer_table(20, [](int i) { return i % 2; });
  EXPECT_REJECTS(plan_for(table, {"data.group=y"}), "data.group: names a target");
  EXPECT_REJECTS(plan_for(table, {"data.group=costumer"}), R"(did you mean "customer"?)");
  EXPECT_REJECTS(
      plan_for(table, {"data.group=customer", "data.validation=0.1", "training.ensemble=3"}),
      "2 groups are too few for 3 folds");
}

/// It goes round and round `distinct` rows, whose targets name them. Each copy has an id of its
/// own.
std::string repeated_table(int distinct, int rows, bool targets_differ = false) {
  const std::vector<double> x = random_values(3 * Index{distinct}, 1);
  return table_text("id,a,b,c,y", rows, [&](int i) {
    const int k = i % distinct;
    return fmt::format("R{},{},{},{},{}.5", i, x[k], x[distinct + k], x[2 * distinct + k],
                       1000 * k + (targets_differ ? i / distinct : 0));
  });
}

TEST(Copies, StayWithTheirOriginals) {
  const std::string table = repeated_table(100, 300);
  const detail::Plan plan = plan_for(table, {"data.validation=0.2"});
  EXPECT_THAT(plan.notes, testing::Contains(HasSubstr("copies of earlier rows: 200")));
  EXPECT_EQ(plan.sets->validation->rows(), 60);
  expect_no_shared_customer(plan.sets->train->truth, plan.sets->validation->truth);
  const auto sets = plan_for(table, {"data.validation=0.2", "training.ensemble=4"}).sets;
  expect_no_shared_customer(sets->folds[0].validation.truth, sets->folds[1].validation.truth);
}

TEST(Copies, AreFoundInOneClass) {
  const std::vector<double> x = random_values(1000, 1);
  const auto oversampled = [&](int i) {
    const int k = i < 500 ? i : i % 20;
    return fmt::format("{},{},{}", x[k], x[500 + k], k < 20 ? "yes" : "no");
  };
  EXPECT_THAT(plan_for(table_text("a,b,y", 600, oversampled), {"data.validation=0.2"}).notes,
              testing::Contains(HasSubstr("copies of earlier rows: 100")));
}

TEST(Copies, AreNotTheRepeatsOfRealTables) {
  const std::vector<double> x = random_values(400, 1);
  const auto mostly_dormant = [&](int i) {
    return i % 4 > 0 ? std::string("0,0,0,0,0")
                     : fmt::format("{},{},{},{},{}", x[i], x[i + 1], x[i + 2], x[i + 3], x[i]);
  };
  const auto grid = [](int i) { return fmt::format("{},{},{}.5", i % 9, i % 11, i % 99); };
  for (const std::string& table :
       {repeated_table(100, 300, /*targets_differ=*/true), repeated_table(100, 120),
        repeated_table(20, 180), table_text("a,b,y", 400, grid),
        table_text("a,b,c,d,y", 400, mostly_dormant)}) {
    EXPECT_THAT(plan_for(table, {"data.validation=0.2"}).notes,
                testing::Not(testing::Contains(HasSubstr("copies"))));
  }
}

TEST(RandomSplit, KeepsNearlyAllRowsInTheirFoldsWhenMoreAreAdded) {
  const auto folds_of = [](Index count) {
    std::vector<double> classes = random_values(count, 1, 0, 3);
    for (double& each : classes) each = std::floor(each);
    const std::vector<Index> rows = detail::all_rows(count);
    return detail::Splitter(rows, classes, {}, {}).folds(5);
  };
  const std::vector<Index> before = folds_of(2000);
  const std::vector<Index> after = folds_of(2400);
  EXPECT_GT(std::inner_product(before.begin(), before.end(), after.begin(), 0, std::plus(),
                               std::equal_to()),
            1900);
}

TEST(RandomSplit, KeepsNearlyAllRowsInTheirFoldsWhenOneGetsItsLabelLate) {
  std::vector<Index> rows = detail::all_rows(1000);
  const std::vector<Index> after = detail::Splitter(rows, {}, {}, {}).folds(5);
  rows.erase(rows.begin());
  const std::vector<Index> before = detail::Splitter(rows, {}, {}, {}).folds(5);
  EXPECT_GT(std::inner_product(before.begin(), before.end(), after.begin() + 1, 0, std::plus(),
                               std::equal_to()),
            990);
}

TEST(OrderedSplit, WarnsIfTheNewestRowsComeFirst) {
  const auto notes = [](int step) {
    const auto row = [&](int i) { return fmt::format("2024-01-{:02},{}.5", 15 + step * i, i); };
    return plan_for(table_text("day,y", 12, row), {"data.validation=0.2", "data.split=ordered"})
        .notes;
  };
  EXPECT_THAT(notes(-1), testing::Contains(HasSubstr(R"(by column "day" are the oldest)")));
  EXPECT_THAT(notes(1), testing::Not(testing::Contains(HasSubstr("oldest"))));
}

TEST(Targets, AWildOneIsNamed) {
  const auto notes = [](double fifth) {
    const auto row = [&](int i) { return fmt::format("{},{}", i % 7, i == 4 ? fifth : i * 0.37); };
    return plan_for(table_text("x,y", 100, row)).notes;
  };
  EXPECT_THAT(notes(9999),
              testing::Contains(HasSubstr(R"(line 6, column "y": 9999 is far outside)")));
  EXPECT_THAT(notes(99), testing::Not(testing::Contains(HasSubstr("far outside"))));
}

TEST(RowWeights, OfZeroKeepWildTargetsOutOfTheScale) {
  const auto plan =
      plan_for("x,w,y\n1,1,1.5\n2,0,99999\n3,1,3.5\n", {"data.weight=w", "data.validation=0"});
  EXPECT_EQ(plan.preprocessor.targets[0].offset, 2.5);
  EXPECT_EQ(plan.preprocessor.targets[0].scale, 1);
}

TEST(OrderedSplit, AnEnsemblesMembersAllValidateOnTheLastRows) {
  const auto sets = plan_for(customer_table(100, [](int) { return 0; }),
                             {"data.validation=0.2", "data.split=ordered", "training.ensemble=4"})
                        .sets;
  EXPECT_TRUE(sets->folds.empty());
  EXPECT_EQ(row_of(sets->train->truth.back()), 79);
  EXPECT_EQ(row_of(sets->validation->truth.front()), 80);
}

TEST(Flags, SetTheirKeysAndARepeatedIdQualifiesTheScores) {
  const Folder folder;
  folder.write("t.csv", customer_table(60, [](int i) { return i % 15; }));
  std::filesystem::create_directory(folder / "settings");
  folder.write("settings/c.json",
               R"({"data": {"train": "../t.csv", "target": "y"}, "model": {"layers": ["dense"]}})");
  const std::string train = "matchstick train settings/c.json --device cpu --overwrite --epochs 2 ";
  const Outcome plain = run(folder, train + "--ignore x --test t.csv --ensemble 2");
  EXPECT_THAT(
      plain.out,
      testing::ContainsRegex(
          "2 members for up to 2 epochs.*test: 60 rows.*known ids only.*customer.*data.group"));
  EXPECT_THAT(folder.read("runs/c/summary.json"), HasSubstr("known ids only"));
  EXPECT_THAT(Model::load(folder / "runs/c").input_names(), testing::ElementsAre("customer"));
  const Outcome grouped = run(folder, train + "--group customer");
  EXPECT_THAT(grouped.out + grouped.error, testing::Not(HasSubstr("known ids")));
  EXPECT_THAT(Model::load(folder / "runs/c").input_names(), testing::ElementsAre("x"));
  expect_failure(run(folder, train + "--ensemble many"), 2, "training.ensemble");
}

}  // namespace
}  // namespace matchstick::test
