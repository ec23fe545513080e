// The commands on tables as people bring them.

#include "tests/support/tables.hpp"

#include <nlohmann/json.hpp>

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::StartsWith;

constexpr const char* quick = " --set training.epochs=20 ";

/// Trains on `table` as t.csv, into runs/t.
void train_on(const Folder& folder, const std::string& table,
              const std::string& flags = "--target y") {
  folder.write("t.csv", table);
  const Outcome outcome = run(folder, "matchstick train t.csv " + flags + quick);
  ASSERT_EQ(outcome.status, 0) << outcome.error;
}

Outcome predict(const Folder& folder, const std::string& table, const std::string& flags = "") {
  folder.write("new.csv", table);
  return run(folder, "matchstick predict runs/t new.csv " + flags);
}

SUITE_ON_DEVICES(Tables);

TEST_P(Tables, OneCommandTrainsAndItsConfigRepeatsTheRun) {
  const Folder folder;
  const std::string device = std::string(" --device ") + GetParam();
  run(folder,
      "tr , ';' <data/penguins.csv | tr . , | nl -v0 -s';' | sed '1s/ *0/id/' | gzip >p.csv.gz");
  const Outcome trained =
      run(folder, "matchstick train p.csv.gz --target SPECIES --set data.class_weights=balanced" +
                      device + quick);
  ASSERT_EQ(trained.status, 0) << trained.error;
  EXPECT_THAT(trained.error,
              HasSubstr("separated by semicolons, with decimal commas and a header"));
  EXPECT_THAT(trained.error, HasSubstr("left out: id (an id)"));
  EXPECT_THAT(trained.out,
              ContainsRegex("out of fold: 344 rows, .*accuracy (0.9|1).* \\(0.4419\\)"));
  EXPECT_THAT(trained.out,
              ContainsRegex("predicted +Adelie +Chinstrap +Gentoo\nAdelie +1(4[5-9]|5[0-2]) "));

  const json data = json::parse(folder.read("runs/p/config.json"))["data"];
  EXPECT_EQ(data["train"]["decimal"], ",");
  EXPECT_EQ(data["ignore"], json({"id"}));
  EXPECT_EQ(data["categorical"], json({"island", "sex"}));
  ASSERT_EQ(run(folder, "matchstick train runs/p/config.json --output again").status, 0);
  for (const std::string name : {"/model.safetensors", "/config.json"}) {
    EXPECT_TRUE(folder.read("again" + name) == folder.read("runs/p" + name)) << name;
  }
  EXPECT_EQ(run(folder, "matchstick predict runs/p data/penguins.csv" + device).out,
            run(folder, "matchstick predict runs/p - <p.csv.gz" + device).out);
}

TEST_P(Tables, LargeTargetsComeBackInTheirUnitsInReducedPrecision) {
  const Folder folder;
  const auto row = [](int i) { return fmt::format("{},{}", i % 50, 500'000 + 10 * (i % 50)); };
  train_on(folder, table_text("x,y", 2'000, row),
           fmt::format("--target y --set training.precision=bf16 --device {}", GetParam()));
  EXPECT_TRUE(
      close(values_of(read_table(predict(folder, "x\n10\n40\n").out)), {500'100, 500'400}, 0, 20));
}

TEST(Evaluate, GivesTheScoresOfTrainingWithItsWeightsAndMarks) {
  const Folder folder;
  const auto row = [](int i) {
    return fmt::format("{},{},{}", i % 9 == 0 ? -200 : i % 5, i % 3, i % 4 == 0 ? "a" : "b");
  };
  train_on(folder, table_text("x,w,y", 60, row),
           "--target y --set data.validation=0 --set data.weight=w --set data.missing=-200 "
           "--set data.class_weights=balanced");
  const json scores = json::parse(run(folder, "matchstick evaluate runs/t t.csv --json").out);
  EXPECT_EQ(scores, json::parse(folder.read("runs/t/summary.json"))["train"]);
  EXPECT_EQ(scores["baseline"]["accuracy"], 0.75);
  EXPECT_EQ(scores["confusion"]["labels"], json({"a", "b"}));
  const Model model = Model::load(folder / "runs/t");
  EXPECT_EQ(model.predict(std::vector{-200.0F}), model.predict(std::vector{NAN}));

  folder.write("new.csv", "x,y\n1,A\n2,\n");
  expect_failure(run(folder, "matchstick evaluate runs/t new.csv"), 2, "data.label_map");
  const Outcome mapped = run(folder, "matchstick evaluate runs/t new.csv --set data.label_map.A=a");
  EXPECT_THAT(mapped.out, StartsWith("new.csv: 1 row,"));
  EXPECT_THAT(mapped.error, HasSubstr(R"(has no column "w")"));
}

TEST(Predict, MatchesColumnsByNameAndCountsWhatIsOdd) {
  const Folder folder;
  train_on(folder, "y,x1,x2\nno,1,a\nyes,2,b\nno,3,a\nyes,4,b\n");
  const std::string expected = predict(folder, "y,x1,x2\n,1,a\nmaybe,4,b\n").out;
  EXPECT_THAT(expected, StartsWith("y,p_no,p_yes\nno,"));
  for (const char* rows : {"X2, x1, extra\na,1,9\nb,4,z\n", "1;a\n4;b\n", "no,1,a\nno,4,b\n"}) {
    EXPECT_EQ(predict(folder, rows).out, expected) << rows;
  }
  expect_failure(predict(folder, "x1,extra\n1,2\n"), 2, R"("x2" is not a column of new.csv)");
  expect_failure(predict(folder, "x1,x2\nabc,a\n2,a\n1O,b\n", "--set training.epochs=1"), 2,
                 "takes only");
  EXPECT_EQ(predict(folder, "x1;x2\n1,5;a\n").error,
            "new.csv: separated by semicolons, with decimal commas and a header\n");
  EXPECT_EQ(predict(folder, "x1,x2\n").out, "y,p_no,p_yes\n");

  const std::string with_gaps = predict(folder, "x1,x2\nNA,\n1,a\nNA,\nNA,\n4,b\n").out;
  EXPECT_EQ(std::ranges::count(with_gaps, '\n'), 6);
  for (const char* rows :
       {",\nx1,x2\n,\n1,a\n,,\n\n\"\",\"\"\n4,b\n,", "x1\tx2\n\t\n1\ta\n\t\n \t\n4\tb\n\t\n"}) {
    const Outcome outcome = predict(folder, rows);
    EXPECT_EQ(outcome.out, with_gaps) << rows;
    EXPECT_THAT(outcome.error, HasSubstr("warning: new.csv: 3 rows of only separators"));
  }
  EXPECT_EQ(predict(folder, "x1,x2\n1,a\n4,b\nend\n,\n", "--set data.skip_rows=[-1]").out,
            expected);

  const Outcome odd = predict(folder, "x1,x2\n900,c\n,c\n");
  EXPECT_THAT(odd.error, HasSubstr("1 missing value imputed: x1 (1)"));
  EXPECT_THAT(odd.error, HasSubstr("warning: new.csv: 2 cells with a category unseen in training"));
  EXPECT_THAT(odd.error, HasSubstr("warning: new.csv: 1 value far outside the training range: x1"));
  EXPECT_REJECTS(Model::load(folder / "runs/t").predict(std::vector{1.0F, 0.0F}),
                 "takes text there");
}

TEST(Predict, AFirstRowOfTextIsNotLostAsAHeader) {
  const Folder folder;
  train_on(folder, "red,big,yes\nblue,small,no\nred,small,no\n", "--target 2");
  const std::string rows = "red,big\nblue,small\n";
  expect_failure(predict(folder, rows), 2, "set data.header to false");
  EXPECT_EQ(std::ranges::count(predict(folder, rows, "--set data.header=false").out, '\n'), 3);
}

TEST(Predict, KeepsColumnsAsTheyAreSpeltAndTextStaysText) {
  const Folder folder;
  const auto row = [](int i) {
    return fmt::format("{},{}", i % 4, std::array{"-1", "+", "=1+1", "<script>"}[i % 4]);
  };
  train_on(folder, table_text("x,=y", 2'000, row), "--target =y");
  const std::string text =
      predict(folder, "id,x,@note\n007,0,=2+2\nNA,1,\"a,b\"\n1.50,2,\n-4,3,-\n",
              "--keep ID --keep @note")
          .out;
  EXPECT_THAT(text,
              ContainsRegex("^id,'@note,'=y,p_\\+,p_-1,p_<script>,p_=1\\+1\n007,'=2\\+2,-1,[^\n]*\n"
                            "NA,\"a,b\",\\+,[^\n]*\n1.50,,'=1\\+1,[^\n]*\n-4,-,<script>,"));
  expect_failure(predict(folder, "x\n1\n", "--keep id"), 2, R"(--keep: "id" is not a column)");
}

TEST(PredictOneColumn, AnEmptyPairOfQuotesIsARowWithAGap) {
  const Folder folder;
  folder.write("t.csv", "x,y\n0.1,1.5\n0.5,2.5\n0.9,3.5\n0.7,3.1\n");
  folder.write("rows.csv", "x\n0.1\n\"\"\n\n0.9\n");
  const Outcome outcome = run(folder,
                              "matchstick train t.csv --target y --set training.epochs=1 >log && "
                              "matchstick predict runs/t rows.csv");
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 1 + 3) << outcome.error;
}

TEST(Predict, StreamsInOrderAndALateFaultLeavesNoFile) {
  const Folder folder;
  folder.write("c.json",
               R"({"data": {"train": "t.csv", "target": "y"}, "model": {"layers": ["dense"]}})");
  folder.write("t.csv", "x,c,y\n1,a,0.5\n2,b,1.5\n3,c,4\n");
  ASSERT_EQ(run(folder, "matchstick train c.json --output runs/t").status, 0);
  const auto row = [](int i) { return fmt::format("{},2,{}", i, "abc"[i % 3]); };
  const std::string rows = table_text("n,x,c", 40'000, row);
  const detail::Table table = read_table(predict(folder, rows, "--keep n").out);
  ASSERT_EQ(table.rows, 40'000);
  for (Index i = 0; i < table.rows; ++i) {
    ASSERT_EQ(table(i, 0), i);
    ASSERT_NEAR(table(i, 1), table(i % 3, 1), 1e-6) << i;
  }
  folder.write("out.csv", "earlier");
  expect_failure(predict(folder, rows + "1,2\n", "--output out.csv"), 2,
                 "line 40002: expected 3 fields");
  EXPECT_EQ(folder.read("out.csv"), "earlier");
  EXPECT_FALSE(fs::exists(folder / "out.csv.partial"));
  // Its input never ends, so this gives rows only if it streams.
  EXPECT_THAT(run(folder, "ulimit -t 20; yes 2,a | matchstick predict runs/t - | head -n 1").out,
              "y\n");
}

TEST(Train, ATableNeedsItsTargetAndAFaultyOneWritesNothing) {
  const Folder folder;
  folder.write("t.csv", "a,b,y\n1,2,0\n3,1\n");
  expect_failure(run(folder, "matchstick train t.csv"), 2, "--target");
  expect_failure(run(folder, "matchstick train t.csv --target y"), 2,
                 "line 3: expected 3 fields, found 2");
  EXPECT_FALSE(fs::exists(folder / "runs"));
  train_on(folder, "1,0.5,2\n2,1.5,3\n", "--target 1 --target 2");
  EXPECT_THAT(Model::load(folder / "runs/t").output_names(), ElementsAre("1", "2"));
}

TEST(Inspect, DescribesEachColumnAndGivesAConfigThatTrains) {
  const Folder folder;
  const auto row = [](int i) {
    return fmt::format("K{};{};7;2024-01-{:02};{}", i, i == 0 ? "" : fmt::format("{},5", i), i + 1,
                       i < 5 ? "a" : "b");
  };
  folder.write("t.csv", "Title\n" + table_text("code;x;flat;day;y", 20, row));
  const Outcome outcome = run(folder, "matchstick inspect t.csv --set data.skip_rows=1");
  EXPECT_THAT(
      outcome.out,
      StartsWith(
          R"(t.csv: 20 rows of 5 columns, separated by semicolons, with decimal commas and a header

column  type    gaps  values
code    text       0  left out: an id
x       number     1  1.5 to 19.5
flat    number     0  constant: 7
day     date       0  2024-01-01 to 2024-01-20
y       text       0  "b" 75%, "a" 25%
)"));
  folder.write("c.json", outcome.out.substr(outcome.out.find("//")));
  EXPECT_THAT(run(folder, std::string("matchstick train c.json") + quick).error,
              HasSubstr("2 classes: a, b"));
}

TEST(Inspect, CountsTheClassesThatTrainingDoes) {
  const Folder folder;
  folder.write("t.csv", table_text("x,y", 60, [](int i) {
                 return fmt::format("{}.5,{}", i * 7 % 11, std::array{"007", "7", "12"}[i % 3]);
               }));
  const Outcome outcome = run(folder, "matchstick inspect t.csv --target y");
  EXPECT_THAT(outcome.out + outcome.error, HasSubstr("3 classes"));
}

}  // namespace
}  // namespace matchstick::test
