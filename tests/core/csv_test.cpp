#include <zlib.h>

#include <clocale>
#include <random>

#include "tests/support/cells.hpp"

namespace matchstick::test {
namespace {

using namespace std::string_literals;
using detail::Kind;
using detail::Table;
using testing::ElementsAre;

TEST(Csv, CommonSpellingsReadAsTheCleanFile) {
  const std::vector<std::string> clean{"a", "b", "c", "1", "2.5", "x", "-3", "4000", "y"};
  for (const char* text : {
           "a,b,c\n1,2.5,x\n-3,4000,y\n",
           "a,b,c\r\n1,2.5,x\r\n-3,4000,y",
           "a,b,c\r1,2.5,x\r-3,4000,y\r",
           "\xEF\xBB\xBF\"a\",\"b\",c\n\"1\",2.5,\" x \"\n-3,4e3,y\n",
           "\n a , b,c\n\n+1, 2.50 ,\tx\n  \n-3.0,4000, \"y\"\n\n\n",
           "a\tb\tc\n1\t2.5\tx\n-3\t4000\ty\n",
           "a|b|c\n1|2.5|x\n-3|4000|y\n",
           "  a    b  c\n  1  2.5\tx \n -3 4000  \"y\"\n",
           "a;b;c\n1;2,5;x\n-3;4000;y\n",
           "a;b;c;;\n1;2,5;x;;\n;;;;\n-3;4.000;y;;\n;;;;\n",
           "a,b,c\n1,2.5,x,\n,,\n-3,\"4,000\",y,\n",
           "a,b,c\n1,\"2,5\",x\n-3,4\u00a0000,y\n",
       }) {
    EXPECT_EQ(cells_of(read_table(text)), clean) << text;
  }
}

TEST(Csv, SpacesWithinTextSeparateNothing) {
  EXPECT_EQ(read_table("Room 12\t5\nRoom 14\t6\n").columns(), 2);
  EXPECT_EQ(read_table("2024-01-31 10:00,5\n2024-01-31 11:00,6\n").fields[0].kind, Kind::date);
  EXPECT_THAT(values_of(read_table("1,5 2,5\n3,5 4,5\n")), ElementsAre(1.5, 2.5, 3.5, 4.5));
}

TEST(Csv, QuotesHoldSeparatorsQuotesAndLineBreaks) {
  const std::string text =
      "n,text\n1,\"a,b\"\n2,\"say \"\"hi\"\"\"\n3,\"two\n\nlines\"\n4,5'10\"\n";
  const Table table = read_table(text);
  EXPECT_THAT(table.fields[1].texts, ElementsAre("a,b", "say \"hi\"", "two\n\nlines", "5'10\""));
  EXPECT_THAT(table.place(3), testing::EndsWith("t.csv line 7"));
  EXPECT_THAT(
      read_table("n,text\n1,\"Big\" pan\n2,\"9\" pan, deep\"\n3,lid 12\"\n").fields[1].texts,
      ElementsAre("\"Big\" pan", "9\" pan, deep", "lid 12\""));
  EXPECT_REJECTS(read_table("a,b\n1,\"2\n"), "line 2: a quote is never closed");
  EXPECT_REJECTS(read_table("a,b\n1,\"x\n2,\"y\"\n3,z\n"), "line 2: a quote is out of place");
}

// The tables are long enough for lines, line ends and characters to straddle the reader's chunks.
TEST(Csv, RandomTablesSurviveEveryDialect) {
  const std::vector<std::string> words{"plain",      "a,b",  "c;d",  "é€😀",
                                       "two\nlines", "q\"q", "x|y z"};
  std::mt19937 random(5);
  for (const std::string delimiter : {",", ";", "\t", "|", "  "}) {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
      std::vector<std::string> cells{"value", "word", "count"};
      std::string text = fmt::format("{}{}", fmt::join(cells, delimiter), end);
      for (int row = 0; row < 3'000; ++row) {
        const double value = static_cast<double>(random() % 100'000) / 16 - 3'000;
        const std::string& word = words[random() % words.size()];
        cells.insert(cells.end(), {fmt::to_string(value), word, fmt::to_string(random() % 99)});
        std::string number = fmt::to_string(value);
        if (delimiter == ";") std::ranges::replace(number, '.', ',');
        const std::string field = word == "x|y z" ? '"' + word + '"' : detail::csv_field(word);
        text += fmt::format("{1}{0}{2}{0}{3}{4}", delimiter, number, field, cells.back(), end);
      }
      EXPECT_TRUE(cells_of(read_table(text)) == cells) << testing::PrintToString(delimiter + end);
    }
  }
}

TEST(Csv, ReadsGzipAndTheNamedEncoding) {
  const Folder folder;
  gzFile file = gzopen((folder / "t.gz").c_str(), "wb");
  gzputs(file, "a;b\n1;2\n");
  gzclose(file);
  EXPECT_THAT(values_of(detail::TableReader(folder / "t.gz", {}).read_all(detail::Reading::guess)),
              ElementsAre(1, 2));

  const std::string western = "a,b\n1,tea\n2,caf\xe9\n";
  EXPECT_REJECTS(read_table(western), "t.csv line 3: is not utf-8 text; set data.encoding");
  EXPECT_EQ(read_table(western, {"data.encoding=cp1252"}).fields[1].texts[1], "café");
  const std::string wide = "\xff\xfe\xe9\0\n\0007\0\n\0"s;
  EXPECT_REJECTS(read_table(wide), "line 1: is not utf-8 text");
  EXPECT_THAT(cells_of(read_table(wide, {"data.encoding=utf-16"})), ElementsAre("é", "7"));
  EXPECT_REJECTS(read_table("a\n1\n\xe2\x82"), "line 3: is not utf-8");
  EXPECT_REJECTS(read_table("a\n1\0\n"s), "line 2: has a NUL byte");
  EXPECT_REJECTS(read_table("a\n1\n", {"data.encoding=utf-9"}), R"("utf-9" is unknown)");
}

TEST(Csv, FindsTheHeaderOrAsks) {
  EXPECT_EQ(read_table("1,2\n3,4\n").rows, 2);
  EXPECT_EQ(read_table("M,1\nF,2\n").rows, 2);
  EXPECT_EQ(read_table("red,yes\nblue,no\nred,no\n").rows, 3);
  EXPECT_EQ(read_table("colour,ok\nblue,no\nred,no\n").rows, 2);
  EXPECT_EQ(read_table("?,2\n3,4\n").rows, 2);
  EXPECT_EQ(read_table("1,2\n3,4\n", {"data.header=true"}).rows, 1);
  EXPECT_THAT(read_table(",a\n0,2\n").names(), ElementsAre("unnamed 0", "a"));
  const Folder folder;
  const std::vector<std::string> years{"2020", "2019"};
  EXPECT_TRUE(detail::TableReader(folder.write("t", "2019,2020\n3,4\n"), {}, years).has_header());
  EXPECT_REJECTS(read_table("1,2O\n3,4\n"), "set data.header");
  EXPECT_REJECTS(read_table("0,1,2\n3,4,5\n"), "set data.header");
}

TEST(Csv, SkipRowsPassesOverTheLinesThatItNames) {
  const std::string text = "a,b\n1,2\n3,4\n5,6\n";
  EXPECT_THAT(values_of(read_table(text, {"data.skip_rows=2"})), ElementsAre(3, 4, 5, 6));
  EXPECT_THAT(values_of(read_table(text, {"data.skip_rows=[2,-1]"})), ElementsAre(3, 4));
}

TEST(Csv, ThousandsAreReadOnlyWhereTheDecimalMarkIsKnown) {
  const std::string unsure = "a;b\n1;1,234\n";
  EXPECT_REJECTS(read_table(unsure), R"(line 2: "1,234" may have a decimal mark or a thousands)");
  EXPECT_REJECTS(read_table("a;b\n1;1.234\n"), "set data.decimal");
  EXPECT_EQ(read_table(unsure, {"data.decimal=,"})(0, 1), 1.234);
  EXPECT_EQ(read_table(unsure, {"data.decimal=."})(0, 1), 1234);
  EXPECT_EQ(read_table("a,b\n1,1.234\n")(0, 1), 1.234);
  const std::string whole = table_text("a;b", 2'000, [](int i) { return fmt::format("{};7", i); });
  EXPECT_REJECTS(read_table(whole + "1;1,234\n"), "set data.decimal");
  EXPECT_REJECTS(read_table(whole + "1;1.234\n"), R"(line 2002: "1.234" may have a decimal mark)");
  EXPECT_EQ(read_table(whole + "1;1.234\n", {"data.decimal=,"})(2'000, 1), 1234);
  EXPECT_EQ(read_table(whole + "1;2.5\n1;1.234\n")(2'001, 1), 1.234);
  EXPECT_REJECTS(read_table("a;b\n1,5;2,5\n3.5;4,5\n"),
                 R"("3.5" is not a number with the decimal)");
}

TEST(Csv, MarksOfAGapMatchAsTextAndAsNumbers) {
  EXPECT_THAT(cells_of(read_table("a,b\n,NA\n?,x\nNaN,y\n1,y\n")),
              ElementsAre("a", "b", "_", "_", "_", "x", "_", "y", "1", "y"));
  EXPECT_THAT(
      cells_of(read_table("a;b;;\n-200;NA;;\n-200,0;x;;\n1,5;;;\n", {"data.missing=[-200]"})),
      ElementsAre("a", "b", "_", "NA", "_", "x", "1.5", "_"));
}

TEST(Csv, AFaultAmongNumbersIsAnErrorWhereverItStands) {
  for (const int place : {0, 250, 1'500}) {
    const auto row = [&](int i) { return i == place ? "1,4O"s : fmt::format("1,{}", i % 3); };
    EXPECT_REJECTS(read_table(table_text("x,age", 2'000, row)),
                   fmt::format(R"(t.csv line {}, column "age": "4O" is not a number)", place + 2));
  }
  EXPECT_REJECTS(read_table("x,age\n1,2\n\n3,4O\n"), R"(line 4, column "age": "4O")");
  EXPECT_REJECTS(read_table("1,2\n3,inf\n"), R"(line 2, column 1: "inf" is not a number)");
  EXPECT_REJECTS(read_table("a,b,y\n1,2,0\n3,1\n"), "t.csv line 3: expected 3 fields, found 2");
  EXPECT_REJECTS(read_table("a,b\n1,2\n3,4\n5,6,7\n"), "line 4: expected 2 fields, found 3");
  EXPECT_REJECTS(read_table(""), "is empty");
}

TEST(Csv, AColumnsKindComesFromAllItsCells) {
  const auto row = [](int i) {
    return fmt::format("{},{},{}{},2024-01-{:02}", i < 1'200 ? "" : fmt::to_string(i),
                       i % 4 == 3 ? "3+" : fmt::to_string(i % 4), i % 3 == 0 ? "A/" : "", i,
                       i % 28 + 1);
  };
  const Table table = read_table(table_text("late,children,ticket,day", 1'500, row));
  EXPECT_EQ(table.fields[0].kind, Kind::number);
  EXPECT_EQ(table(1'499, 0), 1'499);
  EXPECT_EQ(table.fields[1].kind, Kind::text);
  EXPECT_EQ(table.fields[2].kind, Kind::text);
  EXPECT_EQ(table.fields[3].kind, Kind::date);
}

TEST(Csv, RefusesWhatIsPastItsLimits) {
  EXPECT_REJECTS(read_table("a\n" + std::string(detail::max_row_bytes + 1, 'x')),
                 "line 2: is longer than the limit of 16 MiB");
  EXPECT_REJECTS(read_table("1" + std::string(detail::max_columns, ','), {"data.delimiter=,"}),
                 "has 100001 fields, but the limit is 100000");
}

TEST(Csv, AHostsDecimalCommaLocaleChangesNothingAndStays) {
  const Folder folder;
  folder.write(
      "comma",
      "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  const auto letter = [](int code) { return fmt::format("<U{0:04X}> \\x{0:02x}", code); };
  folder.write("ascii", table_text("<code_set_name> ANSI_X3.4-1968\nCHARMAP", 128, letter) +
                            "END CHARMAP\n");
  run(folder, "localedef --force -f ./ascii -i ./comma ./commas");
  const auto model_and_config = [&] {
    folder.write("t.csv", "x,y\n1.5,0.5\n2.25,1.5\n1234.5,0.5\n");
    Trainer trainer(Config::parse(R"({"data": {"train": "t.csv", "target": "y",
      "task": "classification"}, "training": {"epochs": 2, "device": "cpu"}})",
                                  folder.path()));
    trainer.fit();
    trainer.model().save(folder / "model");
    Model::load(folder / "model").save(folder / "again");
    return folder.read("again") + trainer.config().json();
  };
  const std::string expected = model_and_config();
  setenv("LOCPATH", folder.path().c_str(), 1);
  ASSERT_NE(std::setlocale(LC_NUMERIC, "commas"), nullptr);
  EXPECT_TRUE(model_and_config() == expected);
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  std::setlocale(LC_NUMERIC, "C");
  unsetenv("LOCPATH");
}

TEST(Csv, TextStaysTextInASpreadsheet) {
  EXPECT_EQ(detail::csv_field("=1+1"), "'=1+1");
  EXPECT_EQ(detail::csv_field("@a,\"b\""), R"("'@a,""b""")");
  EXPECT_EQ(detail::csv_field("a;=1+1"), R"("a;=1+1")");
  EXPECT_EQ(detail::csv_field("-1"), "-1");
  EXPECT_EQ(detail::csv_field("+"), "+");
}

}  // namespace
}  // namespace matchstick::test
