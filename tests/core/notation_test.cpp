// The rules for amounts, gaps and dates, and what a model remembers of them.

#include <ctime>
#include <random>

#include "tests/support/cells.hpp"

namespace matchstick::test {
namespace {

using detail::Kind;
using testing::ElementsAre;
using Cells = std::vector<std::string>;

TEST(Amounts, LoseTheirUnitAndKeepTheirSign) {
  const std::vector<Cells> columns{
      {"$1,200.50", "-$3", "$ -"},           {"US$1200.5", "(US$3.00)", "0"},
      {"1.200,50 €", "−3 €", "0,00\u00a0€"}, {"EUR 1200.5", "EUR -3", "EUR 0"},
      {"CHF 1'200.50", "CHF 3-", "0"},       {"$1200.5", "-3", "$(0)"},
      {"1200.5°C", "–3°C", "0°C"},           {"1200.5%", "(3%)", "+0 %"},
      {"1200.5 km/h", "-3km/h", "0"},        {"1200.5 months", "-3 month", "0 months"},
      {"1200.5 sq ft", "-3 sq ft", "0"},     {"1 200,5", "(3)", "0"}};
  for (const Cells& cells : columns) {
    EXPECT_NO_THROW(EXPECT_THAT(values_of(read_column(cells)), ElementsAre(1200.5, -3, 0)))
        << cells[0];
  }
  EXPECT_THAT(values_of(read_table("x\n5 kg\n6 kg\n7 kg\n")), ElementsAre(5, 6, 7));
  EXPECT_THAT(values_of(read_column({"1,5 days", "2,5 days"})), ElementsAre(1.5, 2.5));
  EXPECT_THAT(values_of(read_column({"5%", "10%", "5%", "10%"})), ElementsAre(5, 10, 5, 10));
  EXPECT_THAT(values_of(read_column({"₹1,23,456", "₹7"})), ElementsAre(123'456, 7));
}

TEST(Amounts, MayBeSpeltInLocalWays) {
  const std::vector<Cells> columns{{"R12.00", "R 7.00"},     {"12,-", "7,-"},
                                   {"CHF 12.–", "CHF 7.00"}, {"NGN 12", "NGN 7"},
                                   {"12\"", "7\""},          {"12 sq. ft.", "7 sq. ft."},
                                   {"12 Kg", "7 kg"}};
  for (const Cells& cells : columns) {
    EXPECT_NO_THROW(EXPECT_THAT(values_of(read_column(cells)), ElementsAre(12, 7))) << cells[0];
  }
  EXPECT_EQ(read_column({"R10.9", "R07.4", "R51"}).fields[0].kind, Kind::text);
  EXPECT_REJECTS(read_column({"5 mW", "6 mW", "7 MW"}), "are mixed");
}

TEST(Booleans, AreNumbersOnlyAmongZerosAndOnes) {
  Cells cells(40, "0");
  cells.insert(cells.end(), {"1", "True"});
  EXPECT_EQ(read_column(cells)(41, 0), 1);
  cells[0] = "2";
  EXPECT_REJECTS(read_column(cells), R"("True" is not a number)");
  const detail::Plan plan =
      plan_for("x,y\n1,0.5\n0,1.5\n", {"data.test=other.csv"}, "x,y\nTRUE,0.5\nFalse,1.5\n");
  EXPECT_EQ(values_of(plan.sets->test), values_of(plan.sets->train));
}

TEST(Amounts, MixedUnitsAndTypingErrorsAreRefused) {
  EXPECT_REJECTS(read_column({"5 kg", "6 kg", "7 lb"}), R"(line 4, column "x": "7 lb")");
  EXPECT_REJECTS(read_column({"$5", "$5", "$5", "€7", "€7"}), R"(the units "€" and "$" are mixed)");
  Cells spans;
  for (int i = 0; i < 40; ++i)
    spans.push_back(fmt::format("{} {}", i, std::array{"days", "weeks", "months", "years"}[i % 4]));
  EXPECT_REJECTS(read_column(spans), "are mixed");
  EXPECT_REJECTS(read_column({"12%", "15%", "0.2"}), R"(the units none and "%" are mixed)");
  EXPECT_REJECTS(read_column({"1.2k", "950", "800"}), R"(line 2, column "x": "1.2k")");
  EXPECT_REJECTS(read_column({"4O", "5", "6"}), R"(line 2, column "x": "4O" is not a number;)");
  EXPECT_REJECTS(read_column({"$4O", "$5", "$6"}), R"(line 2, column "x": "$4O")");
}

TEST(Amounts, CodesAddressesAndScalesStayText) {
  const std::vector<Cells> columns{
      {"A7", "A8", "A9"},
      {"CAD101", "CAD102", "CAD103"},
      {"1st", "2nd", "3rd"},
      {"12A", "14C", "3F"},
      {"1 High", "2 Mill", "7 Park", "9 Elm"},
      {"10.0.0.1", "192.168.100.200", "10.0.0.3"},
      {"1 month", "1 year", "2 years", "1 month", "1 year", "2 years"}};
  for (const Cells& cells : columns)
    EXPECT_EQ(read_column(cells).fields[0].kind, Kind::text) << cells[0];
}

TEST(Amounts, TheDecimalMarkIsSettledWhereOnlyOneIsPossible) {
  EXPECT_THAT(values_of(read_column({"$1,200", "$3,400"})), ElementsAre(1200, 3400));
  EXPECT_EQ(read_column({"1,200", "987", "13,400", "45", "2,001"})(0, 0), 1200);
  EXPECT_REJECTS(read_column({"1,200 €", "3,400 €"}), "set data.decimal");
  Cells late(1'100, "7");
  late.emplace_back("1,5");
  EXPECT_EQ(read_column(late)(1'100, 0), 1.5);
}

TEST(GapMarks, SomeAreGapsOnlyAmongNumbers) {
  for (const char* mark :
       {"None", "-", ".", ".A", "<NA>", "\\N", "#DIV/0!", "n.a.", "..", "NaT", ":", "n.d."}) {
    EXPECT_THAT(cells_of(read_column({mark, "1", mark, "2"})),
                ElementsAre("x", "_", "1", "_", "2"));
  }
  EXPECT_THAT(cells_of(read_column({"None", "mild", "-", "\\N"})),
              ElementsAre("x", "None", "mild", "-", "_"));
  EXPECT_REJECTS(read_column({"1", "2", "None"}, {"data.missing=NA"}), R"("None" is not a number)");
}

TEST(GapMarks, NaIsACodeAmongCodes) {
  EXPECT_THAT(cells_of(read_column({"NA", "AS", "AF"})), ElementsAre("x", "NA", "AS", "AF"));
  EXPECT_EQ(cells_of(read_column({"NA", "EMEA", "APAC"}))[1], "NA");
  for (const Cells& cells : {Cells{"NA", "YES", "NO"}, Cells{"NA", "M", "F"}}) {
    EXPECT_EQ(cells_of(read_column(cells))[1], "_");
  }
  EXPECT_EQ(cells_of(read_column({"NA", "EU", "AS"}, {"data.missing=NA"}))[1], "_");
  const detail::Plan plan =
      plan_for("x,y\n1,NA\n2,EU\n3,AS\n", {"data.test=other.csv"}, "x,y\n1,NA\n");
  EXPECT_THAT(plan.sets->test->truth, ElementsAre(2));
}

TEST(Dates, AreDaysSince1970) {
  for (const char* text :
       {"2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.24", "31-Jan-24", "31JAN2024",
        "January 31st, 2024", "Jan. 31, 2024", "Wed, 31 Jan 2024 01:00:00 +0100",
        "2024-01-30 24:00", "Wed Jan 31 00:00:00 2024", "1/31/2024 12:00 AM",
        "2024-01-30 19:00:00 EST", "31JAN2024:00:00:00"}) {
    EXPECT_EQ(detail::date_in(text), 19'753) << text;
  }
  for (const char* text : {"1970-02", "02/1970", "Feb 1970", "Feb-70", "1970M02"})
    EXPECT_EQ(detail::date_in(text), 31) << text;
  for (const char* text : {"18:00", "6 PM", "01-JAN-70 06.00.00.000 PM", "6:00:00.0 p.m.",
                           "1970-01-01T19:30:00.000+01:30", "1970-01-01 18:00Z"}) {
    EXPECT_EQ(detail::date_in(text), 0.75) << text;
  }
  EXPECT_EQ(detail::date_in("1969/12/31 18:00"), -0.25);
  EXPECT_EQ(detail::date_in("1 Sept 1970"), 243);
  for (const char* text : {"2023-02-29", "01/02/2024", "2024-01-31x", "2024-01-31 25:00", "1.2.10",
                           "3:1", "13:00 PM", "5/5/202", "May"}) {
    EXPECT_EQ(detail::date_in(text), std::nullopt) << text;
  }
}

TEST(Dates, MayBeQuartersOrAsLogsWriteThem) {
  for (const char* text :
       {"1970Q2", "1970-Q2", "Q2 1970", "Apr '70", "01APR70:00:00:00",
        "Wed Apr 01 00:00:00 UTC 1970", "1970-04-01 09:00:00,000 JST", "1 Apr 1970 - 00:00"}) {
    EXPECT_EQ(detail::date_in(text), 90) << text;
  }
  for (const char* text : {"1970Q5", "Q2", "Q5 1970", "1 Apr 10:20:30"})
    EXPECT_EQ(detail::date_in(text), std::nullopt) << text;
}

TEST(Dates, ShortYearsRunFrom1940To2039) {
  EXPECT_EQ(detail::date_in("31-Jan-40"), detail::date_in("1940-01-31").value());
  EXPECT_EQ(detail::date_in("31-Jan-39"), detail::date_in("2039-01-31").value());
}

TEST(Dates, TheOrderIsSettledOverTheWholeColumn) {
  Cells cells(1'100, "02/01/1970");
  EXPECT_REJECTS(read_column(cells),
                 R"(column "x": dates such as "02/01/1970" may have the day or)");
  EXPECT_EQ(read_column(cells, {"data.date_order=mdy"})(0, 0), 31);
  cells.emplace_back("13/01/1970");
  EXPECT_EQ(read_column(cells)(0, 0), 1);
  cells.back() = "01/13/1970";
  EXPECT_EQ(read_column(cells)(0, 0), 31);
  cells.emplace_back("13/01/1970");
  EXPECT_REJECTS(read_column(cells), R"(line 1103, column "x": "13/01/1970" is not a date in the)");
  EXPECT_EQ(read_table("a,b\n02/01/1970,01/13/1970\n")(0, 0), 31);
  EXPECT_EQ(read_column({"02.01.1970"})(0, 0), 1);

  const Cells year_first{"24/01/03", "24/01/15", "24/02/28"};
  EXPECT_REJECTS(read_column(year_first), "may have the year first or last");
  EXPECT_EQ(read_column(year_first, {"data.date_order=ymd"})(0, 0), 19'725);
}

TEST(Dates, FaultsAreErrorsAndCodesAreText) {
  EXPECT_REJECTS(read_column({"2024-01-01", "2024-01-02", "2024-13-01"}),
                 R"(line 4, column "x": "2024-13-01" is not a date)");
  EXPECT_REJECTS(read_column({"2024-01-01", "2024-01-02", "09:30"}), "a time of day among dates");
  EXPECT_EQ(read_column({"2010-11", "2011-12", "2012-13"}).fields[0].kind, Kind::text);
}

TEST(Notation, RandomColumnsReadAsTheirValues) {
  std::mt19937 random(7);
  for (const char* pattern : {"%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S",
                              "%d-%b-%y %H:%M", "%A, %B %d, %Y %H:%M +0000"}) {
    Cells cells;
    std::vector<double> days;
    for (int i = 0; i < 60; ++i) {
      const auto seconds = static_cast<std::time_t>(random() % 30'000'000) * 60;
      std::array<char, 64> text{};
      std::tm fields{};
      std::strftime(text.data(), text.size(), pattern, gmtime_r(&seconds, &fields));
      cells.emplace_back(text.data());
      days.push_back(static_cast<double>(seconds) / 86'400);
    }
    EXPECT_TRUE(close(values_of(read_column(cells)), days, 0, 1e-9)) << pattern;
  }
  for (const char* pattern : {"-${}", "(£{})", "−{} kg", "{}- €", "R$ -{}", "-{}m²"}) {
    Cells cells;
    std::vector<double> values;
    for (int i = 0; i < 60; ++i) {
      values.push_back(-static_cast<double>(random() % 1'000'000) / 4);
      cells.push_back(fmt::format(fmt::runtime(pattern), -values.back()));
    }
    EXPECT_EQ(values_of(read_column(cells)), values) << pattern;
  }
}

TEST(Notation, AModelReadsLaterFilesAndCellsAsItsTrainingFile) {
  const Folder folder;
  const auto row = [](int i) {
    return fmt::format("{},5 kg\t{}/02/2024\t{}\t{},25", 300 * i, i + 1,
                       i % 2 ? "s\xfc"
                               "d"
                             : "ost",
                       i);
  };
  folder.write("t.csv", table_text("mass\tday\tside\ty", 20, row));
  ASSERT_EQ(run(folder,
                "matchstick train t.csv --target y --device cpu --set data.encoding=cp1252 --set "
                "training.epochs=2")
                .status,
            0);
  const auto predict = [&](const std::string& cells) {
    folder.write("new.csv", "mass\tday\tside\n" + cells +
                                "\ts\xfc"
                                "d\n");
    return run(folder, "matchstick predict runs/t new.csv --device cpu");
  };
  const std::string expected = predict("5000\t2024-02-03").out;
  ASSERT_THAT(expected, testing::StartsWith("y\n"));
  EXPECT_EQ(predict("5.000 kg\t03/02/2024").out, expected);
  EXPECT_EQ(predict("5000.0\t3 Feb 2024").out, expected);
  EXPECT_EQ(predict("5000\t02/13/2024").out, predict("5000\t2024-02-13").out);
  expect_failure(predict("5 lb\t03/02/2024"), 2, R"(the model was trained on "kg")");

  const Model model = Model::load(folder / "runs/t");
  const auto value = [&](const char* mass, const char* day) {
    return model.predict({{"mass", mass}, {"day", day}, {"side", "süd"}})[0];
  };
  EXPECT_NEAR(value("5.000 kg", "03/02/2024"), std::stod(expected.substr(2)), 1e-4);
  EXPECT_EQ(value("None", "02/13/2024"), value("", "2024-02-13"));
  EXPECT_REJECTS(value("5 lb", "03/02/2024"), R"("5 lb" is not a number)");
}

TEST(Notation, ClassesWithAUnitAreFoundInLaterFiles) {
  for (const char* pattern : {"{},${}", "{},{} stars"}) {
    const auto row = [&](int i) { return fmt::format(fmt::runtime(pattern), i * i, i % 3 + 1); };
    const std::string text = table_text("x,y", 30, row);
    const detail::Plan plan = plan_for(text, {"data.test=other.csv"}, text);
    EXPECT_EQ(plan.preprocessor.labels.size(), 3);
    EXPECT_EQ(plan.sets->test->truth, plan.sets->train->truth);
  }
}

}  // namespace
}  // namespace matchstick::test
