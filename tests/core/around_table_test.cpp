// The rules for the lines above, among and below a table's rows.

#include <random>

#include "tests/support/cells.hpp"

namespace matchstick::test {
namespace {

using testing::ElementsAre;

const std::string header = "name,mass,size,y\n";
const std::string rows = "ash,1.5,2,7\nelm,2.5,3,9\nash,4,5,8\noak,3,4,7\nelm,6,1,4\n";
const std::string table = header + rows;

void expect_clean(const std::vector<std::string>& texts, const std::string& clean = table) {
  for (const std::string& text : texts) {
    SCOPED_TRACE(text);
    EXPECT_NO_THROW(EXPECT_EQ(cells_of(read_table(text)), cells_of(read_table(clean))));
  }
}

TEST(Titles, AreSkippedAboveAHeader) {
  expect_clean({"Report\n" + table, "Report,,,\n,,,\n" + table, "2024\nTrees, by kind\n\n" + table,
                "From:,2024-01-01,To:,2024-02-01\n" + table, ",Measures,,Result\n" + table,
                "Account,12\nOwner,Ann\nFrom,1\nTo,2\nRows,5\nUnit,kg\nPage,1\n\n" + table});
  expect_clean({"Station,4\nYear,2020\n\nname,y\nash,1\nelm,2\nash,3\n"},
               "name,y\nash,1\nelm,2\nash,3\n");
}

TEST(Titles, MayBeNamesWithValuesInASpreadsheetsFirstColumns) {
  expect_clean({"Report,Trees,,\nYear,2024,,\n" + table});
  EXPECT_REJECTS(read_table("fir,2024,,\n" + rows), "line 1: may be a title or a damaged row");
}

TEST(Rulers, OfMarkdownAreSkipped) {
  EXPECT_EQ(read_table("| a | b |\n|:---|---:|\n| x | 1 |\n| y | 2 |\n").rows, 2);
}

TEST(Titles, AboveRowsAloneAreSkippedOnlyIfTheyCannotBeRows) {
  expect_clean({"Trees of the park\n" + rows, "Trees\n\n" + rows}, rows);
  EXPECT_REJECTS(read_table("fir\n" + rows), "line 1: may be a title or a damaged row");
  EXPECT_REJECTS(read_table("fir,2\n\n" + rows), "set data.skip_rows to 2");
  EXPECT_REJECTS(read_table(rows + "\nfir,big,old,none\n" + rows), R"(line 7, column 1: "big")");
  EXPECT_REJECTS(plan_for(rows + table), "has no header");
}

TEST(Comments, AreSkippedButRowsAndHeadersWithAHashAreNot) {
  expect_clean({"# one, \"two\n#\n\n# a,b,c,d\n" + table, "sep=,\n# note\n" + table,
                header + "# first\n" + rows + "# last, 2024\n"});
  expect_clean({"# made by a script\n" + rows}, rows);
  EXPECT_THAT(read_table("sep=:\na:b\n1:2\n").names(), ElementsAre("a", "b"));
  EXPECT_THAT(read_table("# a note\n#,mass\n1,2\n").names(), ElementsAre("#", "mass"));
  EXPECT_EQ(read_table("#F00,1\n#0F0,2\nred,3\n#00F,4\n").rows, 4);
  EXPECT_EQ(read_table("#N/A,1\n2,2\n3,3\n").rows, 3);
  EXPECT_REJECTS(read_table("code,a,b\n#10,1,2\n#11\n#12,2,3\n"), "line 3: expected 3 fields");
  for (const char* text : {"# y,x\n1,2\n3,4\n", "# y x\n1 2\n3 4\n"}) {
    EXPECT_EQ(plan_for(text).preprocessor.inputs[0].name, "x") << text;
  }
}

TEST(Units, AreSkippedBelowTheHeaderButADamagedFirstRowIsNot) {
  expect_clean({header + ",kg,cm,\n" + rows, header + "----,----,----,-\n" + rows,
                header + "text,(t),-,EUR\n,Avg,Max,Min\n" + rows});
  for (const char* first :
       {"ash,abc,def,ghi\n", "fir,4O,5O,\n", "fir,tbd,tbd,tbd\n", "fir,kg,2,\n"}) {
    EXPECT_REJECTS(read_table(header + first + rows), R"(line 2, column "mass")");
  }
  EXPECT_EQ(read_table(header + "fir,,,\n" + rows).rows, 6);
}

TEST(Header, ThatRecursIsSkippedWithItsTitleAndUnits) {
  const std::string page = "Trees\n" + header + ",kg,cm,\n" + rows;
  expect_clean({table + table, "\ufeff" + table + "\ufeff" + table, page + page}, table + rows);
  EXPECT_REJECTS(read_table(table + "name,size,mass,y\n" + rows), "line 7");
}

TEST(Header, MayBeYearsDatesOrPandassNumbers) {
  for (const char* names :
       {"name,2019,2020,2021\n", "name,mass,size,2020\n", "name,1/22/20,1/23/20,1/24/20\n"}) {
    EXPECT_EQ(read_table(names + rows).rows, 5) << names;
  }
  EXPECT_EQ(read_table("0,1,2,3\n" + rows).rows, 5);
  EXPECT_EQ(read_table("2001,2002,2003\n1990,1991,1992\n1995,1996,1997\n").rows, 3);
}

TEST(Header, RepeatedNamesAreNumberedUnlessOneIsNeeded) {
  EXPECT_THAT(read_table("a,a,a.1,a\n1,2,3,4\n").names(), ElementsAre("a", "a.2", "a.1", "a.3"));
  EXPECT_REJECTS(plan_for("y,x,y\n1,2,3\n4,5,6\n"), R"(two columns are named "y")");
  const std::string twice = "x,x,y\n1,2,0.5\n2,5,1.5\n";
  EXPECT_EQ(plan_for(twice, {"data.test=other.csv"}, twice).sets->test->rows(), 2);
  EXPECT_REJECTS(plan_for("x,y\n1,0.5\n2,1.5\n", {"data.test=other.csv"}, twice), R"(named "x")");
}

TEST(Header, ThatIsOneShortHasRowNamesOnlyIfTheyLookSo) {
  EXPECT_THAT(read_table("\"a\" \"b\"\n\"1\" 5 6\n\"2\" 7 8\n").names(),
              ElementsAre("unnamed 0", "a", "b"));
  for (const char* text : {"a,b\n1,2,3\n1,4,5\n2,6,7\n", "id,b\n1,2,3\n2,4,5\n3,6,7\n",
                           "a,b\n1.5,2,3\n2,4,5\n3,6,7\n"}) {
    EXPECT_REJECTS(read_table(text), "line 2: expected 2 fields, found 3");
  }
}

TEST(Footer, IsSkipped) {
  for (const char* footer :
       {"Source: us\n", "\nEnd\n", "(5 rows)\n", "5 rows selected.\n", "\x1a",
        ",,,\nSource: the ledger,,,\n,,,\n", "\nNotes:\n1 Estimated, in part\nSee page 2\n",
        "Rows:,5\n", "END OF REPORT,,,\n", "Stand: 01.02.2024,,,\n"}) {
    expect_clean({table + footer});
  }
  const std::string statement = "day,text,ref,sum\n2024-01-02,rent,a,-5\n2024-01-03,pay,b,9\n";
  expect_clean({statement + "Closing balance,,,4\n"}, statement);
}

TEST(Footer, NeverTakesARow) {
  for (const char* last : {"as", "ash", "fir,2", "\nfir,2", "\nash", "fir,1,2,3,4"}) {
    EXPECT_REJECTS(read_table(table + last), "expected 4 fields");
  }
  for (const char* last : {"fir,,,", "\nfir,,,", "Source: us,1,2,3", "Max,1,2,3",
                           "Total Recall,1,2,3", "(not set),,,5"}) {
    EXPECT_EQ(read_table(table + last).rows, 6) << last;
  }
  EXPECT_REJECTS(read_table(table + "Source: us\n" + rows), "line 7: expected 4 fields");
  EXPECT_REJECTS(read_table("a,b\n1,2\n3,4\nabc,5\n"), R"(line 4, column "a": "abc")");
}

TEST(Footer, WordsOfTotalsInARowDoNotMakeItOne) {
  const std::string totals = "Total,1,2,3\nTotal,4,5,6\n";
  EXPECT_REJECTS(read_table(table + totals + "Source: us\n" + totals), "line 9: expected 4");
  EXPECT_REJECTS(read_table(table + "ash,1,max,3\n"), R"(line 7, column "size": "max")");
}

TEST(Totals, AreSkippedIfTheyAddUp) {
  expect_clean({table + "Total,17,15,35\n", table + "Average:,3.4,3,\n",
                table + "Total,,,35\nMean,,,7\nMax,,,9\n\nSource: us\n"});
  expect_clean({table + rows + ",34,30,70\n", table + rows + "Yhteensä,34,30,70\n"}, table + rows);
  expect_clean({"id,x\n1,5\n2,6\n3,7\nTotal,99\n"}, "id,x\n1,5\n2,6\n3,7\n");
  EXPECT_REJECTS(read_table(table + "Total,1,2,3\n"),
                 R"(line 7: "Total" suggests a row of totals)");
}

TEST(Totals, AreFoundAboveAnyRemark) {
  expect_clean({table + "Total,17,15,35\nUnaudited,,,\n", table + "Total,17,15,35\nUnaudited\n"});
  EXPECT_REJECTS(read_table(table + "Total,17,15,35\nash\n"), "line 8: expected 4 fields");
}

TEST(Totals, NeedNoKnownLabelIfTheNumbersProveThem) {
  const std::string twice = table + rows;
  expect_clean({twice + "Gesamtergebnis,,,70\n"}, twice);
  expect_clean({twice + "elm,1,1,1\n,3.18,2.82,6.45\n"}, twice + "elm,1,1,1\n");
  for (const char* last : {"ash,,,70", "fir,,,71", "fir,3.4,3,7", ",,3,7"})
    EXPECT_EQ(read_table(twice + last).rows, 11) << last;
}

TEST(Totals, MayHaveRatesBesideOneSum) {
  const std::string twice = table + rows;
  expect_clean({twice + "Total,0.1,9.9,70\n", twice + "Total: all trees,0.1,9.9,70\n"}, twice);
}

TEST(Totals, BelowGroupsOfRowsAreSkippedIfTheyAddUp) {
  const std::string thrice = table + rows + rows;
  for (const std::string line :
       {"North Total,17,15,35\n", "Sub-total:,17.0,3.3,35\n", "TOTAL,,,35\n",
        "North (total),17,15,35\n", "Nord Ergebnis,,,35\n", "North Sum,,,35\n"}) {
    const std::string groups = table + line + rows + line + rows + line;
    expect_clean({groups, groups + "Grand Total,51,45,105\n"}, thrice);
  }
  const std::string city = rows + "City total,17,15,35\n";
  expect_clean({header + city + city + "Region total,34,30,70\n" + city}, thrice);
  expect_clean({table + "A Total,17,15,35\nfir,1,2,3\nB Total,1,2,3\n" + rows},
               table + "fir,1,2,3\n" + rows);
  expect_clean({"year,y\n2020,4\n2020,5\n2020 Total,9\n2021,6\n2021,7\n2021 Total,13\n"},
               "year,y\n2020,4\n2020,5\n2021,6\n2021,7\n");
  for (const char* row : {"Total Recall,1,2,35\n", "Total,17,15,35\n", "metal,17,15,35\n"})
    EXPECT_EQ(read_table(table + row + rows).rows, 11) << row;
}

TEST(Totals, AreNotRowsInWhichOneNumberAddsUpByChance) {
  EXPECT_EQ(
      read_table("product,count,price\nsoap,1,3.1\nfloss,1,4.5\nTotal Care,2,3.99\nsoap,3,2.8\n")
          .rows,
      4);
  EXPECT_EQ(read_table("product,count\nsoap,1\nfloss,1\nColgate Total,2\nsoap,3\n").rows, 4);
  EXPECT_EQ(read_table("product,count\nsoap,1\nsoap,1\nSoap total,2\nfloss,3\n").rows, 3);
}

TEST(Totals, AboveTheRowsAreAnErrorThatNamesTheLine) {
  EXPECT_REJECTS(read_table(header + "Total,17,15,35\n" + rows),
                 "line 2: holds the totals of the rows below it");
  const std::string group = "North Total,17,15,35\n" + rows;
  EXPECT_REJECTS(read_table(header + group + group), "line 2: holds the totals");
  EXPECT_REJECTS(read_table(table + "fir,1,2,3\n" + group), "line 8: holds the totals");
  EXPECT_EQ(read_table(header + "Total,1,2,3\n" + rows).rows, 6);
}

TEST(Totals, AreNotInATableWithoutNumbers) {
  EXPECT_EQ(read_table("a,b\nx,low\ny,high\nx,low\ny,total\n").rows, 4);
}

TEST(Totals, ACategoryOfThatNameIsARow) {
  EXPECT_EQ(read_table("sex,n\nmen,1\ntotal,3\nmen,4\ntotal,8\n").rows, 4);
  const std::string trained = "grade,x,y\nAverage,1,0.5\ngood,2,1.5\npoor,3,2.5\n";
  const std::string later = "grade,x,y\ngood,1,1\npoor,3,3\ngood,1,1\npoor,3,3\nAverage,2,2\n";
  EXPECT_EQ(plan_for(trained, {"data.test=other.csv"}, later).sets->test->rows(), 5);
}

TEST(StrayQuotes, NeverSwallowRows) {
  EXPECT_REJECTS(read_table(header + "\"fir,1,2,3\n" + rows + "pine 12\",1,2,3\n"),
                 "line 2: a quote opens a cell that runs to line 8");
  EXPECT_REJECTS(read_table("n,text\n1,\"big\n2,lid 12\"\n3,x\n"), "look like rows");
  EXPECT_EQ(read_table("n,address\n1,\"12 High St\nLeeds, UK\"\n2,\"a\nb, c\nd, e\"\n").rows, 2);
}

TEST(SkippedLines, AreNamedInTheNotes) {
  const std::vector<std::string> notes =
      plan_for("Trees\nof 2024\n" + table + header + rows + "Source: us\n").notes;
  for (const char* note : {R"(skipped line 1 ("Trees") and 1 more as a title)",
                           R"(skipped line 9 ("name") as a repeat of the header)",
                           R"(skipped line 15 ("Source: us") as a footer)"}) {
    EXPECT_THAT(notes, testing::Contains(HasSubstr(note)));
  }
}

// Some tables are longer than the reader looks ahead.
TEST(AroundTheTable, RandomAdditionsChangeNothingAndADamagedRowIsFound) {
  std::mt19937 random(3);
  const auto pick = [&](std::vector<std::string> choices) {
    return choices[random() % choices.size()];
  };
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<std::string> lines;
    Index sum = 0;
    for (Index count = 12 + (trial % 10 == 0 ? 120 : random() % 8); count > 0; --count) {
      const Index y = random() % 900;
      sum += y;
      lines.push_back(fmt::format("{},{}.5,{},{}\n", pick({"ash", "elm", "red oak"}), random() % 90,
                                  pick({"", "3", "14"}), y));
    }
    const std::string above = pick({"", "sep=,\n"}) + pick({"", "# note, 1\n#\n"}) +
                              pick({"", "Trees 2024\n", "Trees,,,\n,,,\n"}) + header +
                              pick({"", ",kg,m,EUR\n"});
    const std::string below = pick({"", fmt::format("Total,,,{}\n", sum)}) +
                              pick({"", "\nSource: us\n", "(12 rows)\n"}) + pick({"", ",,,\n"});
    const std::string clean = fmt::format("{}{}", header, fmt::join(lines, ""));
    lines[random() % 10] += pick({"", header, "# checked\n", "\n"});
    expect_clean({fmt::format("{}{}{}", above, fmt::join(lines, ""), below)}, clean);

    const auto place = lines.begin() + random() % (lines.size() + 1);
    const std::string start = fmt::format("{}{}", above, fmt::join(lines.begin(), place, ""));
    const std::string damaged = start +
                                pick({"ash,1\n", "elm\n", "ash,4O,1,2\n", "elm,1,2,3,4\n"}) +
                                fmt::format("{}{}", fmt::join(place, lines.end(), ""), below);
    SCOPED_TRACE(damaged);
    EXPECT_REJECTS(read_table(damaged),
                   fmt::format("line {}", std::ranges::count(start, '\n') + 1));
  }
}

}  // namespace
}  // namespace matchstick::test
