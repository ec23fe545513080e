// Which columns are kept, and what each becomes.

#include <chrono>
#include <random>
#include <set>

#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using testing::ElementsAre;
using Texts = std::vector<std::string>;

auto has_note(const std::string& text) { return testing::Contains(HasSubstr(text)); }

/// Whether training keeps the column that has this name, and `cell(i)` in row i.
template <class Spell>
bool keeps(const std::string& name, const Spell& cell, int rows = 120) {
  const auto row = [&](int i) { return fmt::format("{},{},{}", cell(i), i * 37 % 11, i % 2); };
  return plan_for(table_text(name + ",other,y", rows, row), {"data.header=true"})
             .preprocessor.inputs.size() == 2;
}

detail::Plan plan_with_targets(const Texts& labels, int rows, const Texts& changes = {}) {
  const auto row = [&](int i) { return fmt::format("{},{}", i % 7, labels[i % labels.size()]); };
  return plan_for(table_text("x,y", rows, row), changes);
}

TEST(Columns, QuantitiesStayWhateverTheirNamesEndIn) {
  const auto scattered = [](int i) { return 1000 + i * 7919 % 10'007; };
  for (const char* name : {"AMOUNT_PAID", "reynolds_number", "price_index", "Acid", "humid"}) {
    EXPECT_TRUE(keeps(name, scattered)) << name;
    EXPECT_TRUE(keeps(name, [](int i) { return 2000 + 7 * i; })) << name;
  }
  for (const char* name :
       {"id", "PassengerId", "CUSTOMERID", "order_no", "Account Number", "ID_X"}) {
    EXPECT_FALSE(keeps(name, scattered)) << name;
  }
  for (const char* name : {"day", "Year", "week_no", "time_step", "DayNumber", "t"}) {
    EXPECT_TRUE(keeps(name, [](int i) { return i + 1; })) << name;
  }
  EXPECT_TRUE(keeps("Stunde", [](int i) { return i % 24; }, 240));
}

TEST(Columns, RowLabelsAreLeftOutWhereverTheyStartAndHoweverTheyStumble) {
  for (const char* name : {"", "ref", "Unnamed: 0", "anything"}) {
    EXPECT_FALSE(keeps(name, [](int i) { return 1001 + i; })) << name;
    EXPECT_FALSE(keeps(name, [](int i) { return 500 - i; })) << name;
    EXPECT_FALSE(keeps(name, [](int i) { return i == 42 ? 41 : i; })) << name;
    EXPECT_FALSE(keeps(name, [](int i) { return i % 50; })) << name;
    EXPECT_FALSE(keeps(name, [](int i) { return i + i / 5 * 2; })) << name;
  }
  EXPECT_FALSE(keeps("", [](int i) { return i * 37 % 127; }));
  EXPECT_FALSE(keeps("Unnamed: 0", [](int i) { return i % 15; }));
  EXPECT_FALSE(keeps("tag", [](int i) { return fmt::format("R{}", i % 100); }));
}

TEST(Columns, ARisingNumberUnderTheNameOfAThingIsAnId) {
  for (const char* name :
       {"Invoice", "CUSTID", "booking_number", "level_0", "__index_level_0__", "rownames", "obs"}) {
    EXPECT_FALSE(keeps(name, [](int i) { return 1000 + 10 * i; })) << name;
  }
  for (const char* name : {"product", "NO2", "PT08.S4(NO2)"}) {
    EXPECT_TRUE(keeps(name, [](int i) { return i * 37 % 127; })) << name;
  }
  for (const char* name : {"dose", "Temperature", "Jahr"}) {
    EXPECT_TRUE(keeps(name, [](int i) { return 1900 + i; })) << name;
  }
}

TEST(Columns, ANumberWithAUnitIsNeverAnId) {
  EXPECT_TRUE(keeps("fee", [](int i) { return fmt::format("${}", i + 1); }));
  EXPECT_TRUE(keeps("ID", [](int i) { return fmt::format("{} mm", i + 1); }));
}

TEST(Columns, TextStaysIfItRepeats) {
  EXPECT_TRUE(keeps(
      "unit", [](int i) { return fmt::format("the office of the head of unit {}", i % 55); }));
  EXPECT_TRUE(keeps("part", [](int i) { return fmt::format("P{}", i % 1'100); }, 2'400));
  const auto row = [](int i) { return fmt::format("C{},{}", i % 3 == 0 ? i % 2 : 10 + i, i % 2); };
  const auto plan = plan_for(table_text("city,y", 90, row));
  EXPECT_THAT(plan.preprocessor.inputs.at(0).categories, ElementsAre("C0", "C1"));
  EXPECT_THAT(plan.notes, has_note("city: the commonest 2 of its 62 categories"));
}

TEST(Calendar, AgreesWithTheStandardLibrary) {
  namespace feature = detail::feature;
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const int day = static_cast<int>(random() % 400'000) - 200'000;
    const int hour = static_cast<int>(random() % 24);
    const double days = day + (3600 * hour + (i % 2 == 0 ? 0 : 3599)) / 86'400.0;
    const std::chrono::sys_days date{std::chrono::days(day)};
    ASSERT_EQ(feature::hour_of(days), hour) << days;
    ASSERT_EQ(feature::weekday_of(days), std::chrono::weekday(date).iso_encoding()) << days;
    ASSERT_EQ(feature::month_of(days), unsigned{std::chrono::year_month_day(date).month()}) << days;
  }
}

TEST(Calendar, ADateGivesThePartsThatVary) {
  const auto plan = plan_for("d,y\n2024-01-06 09:00,0\n2024-01-08 09:30,1\n2024-03-02 09:10,0\n");
  const detail::Input& date = plan.preprocessor.inputs[0];
  EXPECT_THAT(date.weekdays, ElementsAre(1, 6));
  EXPECT_THAT(date.months, ElementsAre(1, 3));
  EXPECT_THAT(date.hours, ElementsAre());
  EXPECT_THAT(plan.notes, has_note("d (also its weekday, month)"));
  const testing::Matcher<double> any = testing::_;
  EXPECT_THAT(values_of(plan.sets->train),
              ElementsAre(any, 0, 1, 1, 0, any, 1, 0, 1, 0, any, 0, 1, 0, 1));
  EXPECT_THAT(plan_for("d,y\n2024-01-01,0\n2024-02-01,1\n").notes, has_note("d (also its month)"));
}

TEST(WildValues, LeaveTheScaleAloneButALongTailCounts) {
  const auto scale = [](const auto& cell) {
    const auto row = [&](int i) { return fmt::format("{},{}", cell(i), i % 2); };
    return plan_for(table_text("x,y", 200, row)).preprocessor.inputs[0].scale;
  };
  const double clean = scale([](int i) { return i * 0.37; });
  EXPECT_NEAR(scale([](int i) { return i == 7    ? 1e9
                                       : i == 90 ? -99'999
                                                 : i * 0.37; }), clean,
              clean / 20);
  EXPECT_NEAR(scale([](int i) { return i % 5 == 0 ? 999'999 : i * 0.37; }), clean, clean / 20);
  EXPECT_NEAR(scale([](int i) { return i % 100 == 0 ? 1000 : 0; }), 1 / std::sqrt(9'900.0), 1e-9);
  EXPECT_GT(scale([](int i) { return i < 3 ? 1e6 * (i + 1) : i % 20; }), 0.1);
  EXPECT_LT(scale([](int i) { return i < 199 ? i * 0.37 : 500; }), 0.7 * clean);
}

TEST(Identity, SpellingsOfOneThingMergeAndCodesStayApart) {
  for (const Texts& same : std::vector<Texts>{{"Yes", "yes", "YES"},
                                              {"True", "1", "1.0", "+1", "tRUE"},
                                              {"FALSE", "0", "0.00"},
                                              {"ny", "NY"},
                                              {"-3", "-3.0"},
                                              {"\u00c9t\u00e9", "e\u0301te\u0301"}}) {
    for (const std::string& text : same)
      EXPECT_EQ(detail::category_key(text), detail::category_key(same[0]));
  }
  std::set<std::string> keys;
  for (const char* text : {"a", "A", "Aa", "AA", "\u00e9", "\u00c9", "3.1", "3.10", "007", "7",
                           "1E2", "10E1", "100", "10", ".0", "+"}) {
    EXPECT_TRUE(keys.insert(detail::category_key(text)).second) << text;
  }
}

TEST(Identity, ANumberFindsTheOnlyCategoryWithItsValue) {
  const detail::CategoryIndex index({"007", "3.1", "3.10", "Red"}, detail::Rules::current);
  EXPECT_EQ(index.find("7"), 0);
  EXPECT_EQ(index.find("3.10"), 2);
  EXPECT_EQ(index.find("3.100"), -1);
  EXPECT_EQ(index.find(" RED"), 3);
  EXPECT_EQ(detail::CategoryIndex({"Red"}, detail::Rules::version_1).find("RED"), -1);
}

TEST(Identity, ALabelHasItsCommonestSpellingAndYesIsPositive) {
  const auto plan = plan_with_targets({"YES", "no", "Yes", "Yes", "NO", "no"}, 12);
  EXPECT_THAT(plan.preprocessor.labels, ElementsAre("no", "Yes"));
  EXPECT_THAT(plan.notes, has_note(R"(labels that count as one: "YES" and "Yes")"));
  EXPECT_THAT(plan_with_targets({"1", "False", "True", "0"}, 12).preprocessor.labels,
              ElementsAre("False", "1"));
  EXPECT_THAT(plan_with_targets({"3.1", "3.10", "3.2"}, 12, {"data.task=classification"})
                  .preprocessor.labels,
              ElementsAre("3.1", "3.10", "3.2"));
  EXPECT_THAT(plan_with_targets({"Ab", "AB", "ab"}, 6,
                                {R"(data.label_map={"AB": "x", "Ab": "y", "ab": "z"})"})
                  .sets->train->truth,
              ElementsAre(1, 0, 2, 1, 0, 2));
}

TEST(TaskGuess, LabelsMayStartAtZeroOrOneAndPricesAreAmounts) {
  const auto task = [](int first, int step, int count, int rows) {
    Texts labels;
    for (int i = 0; i < count; ++i) labels.push_back(fmt::to_string(first + step * i));
    return plan_with_targets(labels, rows).preprocessor.task;
  };
  for (const int first : {0, 1}) {
    EXPECT_EQ(task(first, 1, 26, 260), Task::classification);
    EXPECT_EQ(task(first, 1, 26, 60), Task::regression);
  }
  EXPECT_EQ(task(100'000, 7'300, 19, 20), Task::regression);
  EXPECT_EQ(task(199, 50, 20, 400), Task::regression);
  EXPECT_EQ(task(15, 4, 19, 20), Task::regression);
  EXPECT_EQ(task(200, 100, 4, 40), Task::classification);
  EXPECT_EQ(task(3, 1, 7, 70), Task::classification);
}

/// A table whose one-hot rows would be large. Its categories have gaps.
std::string wide_table() {
  const auto row = [](int i) {
    return fmt::format("{},{},{},{}", i % 97 == 0 ? "" : fmt::format("P{}", i % 1'400),
                       i % 13 * 0.5, "abc"[i % 3], i % 5 * 0.3);
  };
  return table_text("part,x,kind,y", 3'600, row);
}

SUITE_ON_DEVICES(CompactRows);

// Under the rules of version 1, the same table is encoded alike but held as one-hot rows.
TEST_P(CompactRows, TrainAndScoreAsOneHotRowsDo) {
  const Folder folder;
  folder.write("t.csv", wide_table());
  Config config = Config::parse(
      R"({"data": {"train": "t.csv", "test": "t.csv", "target": "y", "preprocess": "standard",
                   "split": "ordered"},
          "model": {"layers": [{"type": "dense", "units": 2}, "dense"]}, "optimizer": "adam",
          "training": {"epochs": 1, "precision": "fp32"}})",
      folder.path());
  config.set("training.device", GetParam());
  const detail::Plan plan = detail::plan_from_files(config);
  EXPECT_GT(plan.architecture.inputs(), 1'300);
  EXPECT_EQ(plan.sets->train->inputs.view().columns, 3);

  for (const char* engine : {"layered", "auto"}) {
    config.set("training.engine", engine);
    Trainer dense(Config(config).set("data.rules", "1"));
    const double loss = dense.fit().test.value_or(Scores()).loss;
    for (const char* device_memory : {"null", "0"}) {
      Trainer compact(Config(config).set("training.device_memory", device_memory));
      EXPECT_EQ(compact.fit().test.value_or(Scores()).loss, loss) << engine;
      EXPECT_EQ(weights_of(compact.model()), weights_of(dense.model())) << engine;
      if (!device().is_cuda()) break;
    }
  }
}

TEST(Columns, InspectShowsTheDecisions) {
  const Folder folder;
  const auto row = [](int i) {
    return fmt::format("{},u{},2024-01-{:02},{},{},{}", 1001 + i, i % 15, 1 + i % 20,
                       i == 3 ? 1e9 : i * 0.37,
                       i % 9 == 0   ? "RED"
                       : i % 2 == 0 ? "red"
                                    : "blue",
                       i % 2);
  };
  folder.write("t.csv", table_text("ref,user,day,size,colour,y", 60, row));
  const std::string text = run(folder, "matchstick inspect t.csv").out;
  for (const char* part :
       {"task: classification", "left out: ref (an id)", "day (also its weekday)",
        "size: scaled without 1 wild value", R"(count as one: "RED" and "red")", "data.group"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  const std::string grouped =
      run(folder, "matchstick inspect t.csv --group user --ignore size").out;
  EXPECT_THAT(grouped, HasSubstr("the group: 15 values"));
  EXPECT_THAT(grouped, testing::Not(testing::ContainsRegex("known ids|wild")));
}

}  // namespace
}  // namespace matchstick::test
