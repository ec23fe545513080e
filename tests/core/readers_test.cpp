#include <zlib.h>

#include "core/src/data/arrays.hpp"
#include "core/src/data/csv.hpp"
#include "core/src/files.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using namespace std::string_literals;
using detail::Table;
using testing::ElementsAre;

std::vector<double> values_of(const Table& table) {
  return std::visit([](const auto& all) { return std::vector<double>(all.begin(), all.end()); },
                    table.values);
}

Table csv(std::string_view text, std::optional<bool> header = {}) {
  return detail::parse_csv(text, "t.csv", {header});
}

TEST(Csv, CommonSpellingsReadAsTheCleanFile) {
  for (const char* text :
       {"a,b\n1,2.5\n-3,400\n", "a,b\r\n1,2.5\r\n-3,400", "a,b\r1,2.5\r-3,400\r",
        "\xEF\xBB\xBF\"a\",\"b\"\n\"1\",2.5\n-3,4e2\n", "\n a , b\n\n+1, 2.50 \n-3.0,400\n\n\n"}) {
    const Table table = csv(text);
    EXPECT_THAT(table.names, ElementsAre("a", "b")) << text;
    EXPECT_THAT(values_of(table), ElementsAre(1, 2.5, -3, 400)) << text;
  }
  EXPECT_EQ(csv("1,2\n3,4\n").rows, 2);
  EXPECT_EQ(detail::parse_csv("2019,2020\n3,4\n", "t.csv", {{}, {"2020", "2019"}}).rows, 1);
  EXPECT_EQ(csv("1,2\n3,4\n", true).rows, 1);
}

TEST(Csv, ErrorsGiveTheLineColumnAndCell) {
  EXPECT_REJECTS(csv("x,age\n1,2\n\n3,4O\n"),
                 R"(t.csv line 4, column "age": "4O" is not a number)");
  EXPECT_REJECTS(csv("a,b,y\n1,2,0\n3,1\n"), "t.csv line 3: expected 3 fields, found 2");
  EXPECT_REJECTS(csv("a,b\r\n6,\r\n"), R"(line 2, column "b": "" is not a number)");
  EXPECT_REJECTS(csv("1,2\n3,nan\n"), "line 2, column 1: nan is not a finite number");
  EXPECT_REJECTS(csv("1,2O\n3,4\n"), "set data.header");
  EXPECT_REJECTS(csv("0,1,2\n3,4,5\n"), "set data.header");
  EXPECT_REJECTS(csv("a;b\n1;2\n"), "separated by commas");
  EXPECT_REJECTS(csv("a,b\n1,\"2\n"), "quote");
  EXPECT_REJECTS(csv("a,a\n1,2\n"), R"(two columns are named "a")");
  EXPECT_REJECTS(csv(",a\n0,2\n"), "column 0 has no name");
  EXPECT_REJECTS(csv("caf\xe9,b\n1,2\n"), "line 1: is not UTF-8");
  EXPECT_REJECTS(csv(""), "is empty");
}

TEST(Csv, TextStaysTextInASpreadsheet) {
  EXPECT_EQ(detail::csv_field("=1+1"), "'=1+1");
  EXPECT_EQ(detail::csv_field("@a,\"b\""), R"("'@a,""b""")");
  EXPECT_EQ(detail::csv_field("-1"), "-1");
  EXPECT_EQ(detail::csv_field("+"), "+");
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n",
                                         type, fortran ? "True" : "False", shape);
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::vector<double> npy_values(const std::string& bytes) {
  return values_of(detail::parse_npy(bytes, "x.npy"));
}

TEST(Npy, ReadsEveryTypeOrderAndLayout) {
  EXPECT_THAT(npy_values(npy("'<f4'", "(2,)", "\0\0\x80\x3f\0\0\0\xc0"s)), ElementsAre(1, -2));
  EXPECT_THAT(npy_values(npy("'>f8'", "(1, 1)", "\x3f\xf8\0\0\0\0\0\0"s)), ElementsAre(1.5));
  EXPECT_THAT(npy_values(npy("'<i8'", "(1,)", "\xfe\xff\xff\xff\xff\xff\xff\xff")),
              ElementsAre(-2));
  EXPECT_THAT(npy_values(npy("'>i2'", "(1,)", "\1\2")), ElementsAre(258));
  EXPECT_THAT(npy_values(npy("'|b1'", "(2,)", "\0\1"s)), ElementsAre(0, 1));
  EXPECT_THAT(npy_values(npy("'|u1'", "(2, 2, 3)", "\0\6\3\11\1\7\4\12\2\10\5\13"s, true)),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST(Npy, RefusesWhatItCannotRead) {
  EXPECT_REJECTS(npy_values(npy("'|O'", "(1,)", "x")), R"(x.npy: holds the type "object")");
  EXPECT_REJECTS(npy_values(npy("[('a', '<f4')]", "(1,)", "xxxx")), "holds records");
  EXPECT_REJECTS(npy_values(npy("'<f4'", "(99999999999, 99999999999)", "x")), "but there are 1");
  EXPECT_REJECTS(npy_values(npy("'<f4'", "(1, 2)", "\0\0\0\0\0\0\xc0\x7f"s)),
                 "row 0, column 1: nan");
  const std::string whole = npy("'<i2'", "(2, 1)", "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(npy_values(whole.substr(0, size)), InputError) << size;
  }
}

TEST(Idx, ReadsBigEndianArraysGzippedOrNot) {
  const std::string images = "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\1\2\3\xff"s;
  const Folder folder;
  gzFile file = gzopen((folder / "images.gz").c_str(), "wb");
  gzwrite(file, images.data(), images.size());
  gzclose(file);
  const Table table = detail::parse_idx(folder.read("images.gz"), "images");
  EXPECT_EQ(table.rows, 2);
  EXPECT_TRUE(table.holds_bytes());
  EXPECT_THAT(values_of(table), ElementsAre(1, 2, 3, 255));
  EXPECT_THAT(values_of(detail::parse_idx("\0\0\x0c\1\0\0\0\1\xff\xff\xff\xfd"s, "x")),
              ElementsAre(-3));

  EXPECT_REJECTS(detail::parse_idx(images.substr(0, 19), "images"),
                 "images: its shape (2, 1, 2) needs 4");
  EXPECT_REJECTS(detail::parse_idx(images.substr(0, 10), "images"), "cut short");
  std::filesystem::resize_file(folder / "images.gz", 20);
  EXPECT_REJECTS(folder.read("images.gz"), "images.gz: unexpected end of file");
}

}  // namespace
}  // namespace matchstick::test
