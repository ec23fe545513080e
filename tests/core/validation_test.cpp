// Validation rows share no group with the training rows, and in order they come after them.

#include <random>
#include <set>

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
