#include "core/src/table/arrays.hpp"

#include "tests/support/formats.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using namespace std::string_literals;
using detail::Bytes;
using detail::Table;
using testing::ElementsAre;

std::vector<double> npy_values(const std::string& bytes) {
  return values_of(detail::parse_npy(Bytes(bytes), "x.npy"));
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
  EXPECT_REJECTS(npy_values(npy("'<f4'", "(1, 2)", "\0\0\0\0\0\0\x80\x7f"s)),
                 "row 0, column 1: inf");
  const std::string whole = npy("'<i2'", "(2, 1)", "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(npy_values(whole.substr(0, size)), InputError) << size;
  }
}

TEST(Npy, NanAndTheMarksOfAGapAreGaps) {
  EXPECT_TRUE(close(npy_values(npy("'<f4'", "(1,)", "\0\0\xc0\x7f"s)), {NAN}, 0, 0));
  EXPECT_TRUE(close(values_of(read_table(npy("'|u1'", "(1, 2)", "\7\xff"), {"data.missing=255"})),
                    {7, NAN}, 0, 0));
}

TEST(Npy, TakesNoNoteOfKeysForText) {
  const detail::Plan plan = plan_for(npy("'|u1'", "(2, 2)", "\0\1\1\2"s),
                                     {"data.target=0", "data.delimiter=;", "data.preprocess=none"});
  EXPECT_THAT(values_of(plan.sets->train), ElementsAre(1, 2));
  EXPECT_THAT(plan.notes, testing::Each(testing::Not(HasSubstr("separated by"))));
}

TEST(Idx, ReadsBigEndianArraysGzippedOrNot) {
  const std::string images = "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\1\2\3\xff"s;
  const Folder folder;
  folder.write("images.gz", gzipped(images));
  const Table table = detail::parse_idx(Bytes(folder.read("images.gz")), "images");
  EXPECT_EQ(table.rows, 2);
  EXPECT_TRUE(table.holds_bytes());
  EXPECT_THAT(values_of(table), ElementsAre(1, 2, 3, 255));
  EXPECT_THAT(values_of(detail::parse_idx(Bytes("\0\0\x0c\1\0\0\0\1\xff\xff\xff\xfd"s), "x")),
              ElementsAre(-3));

  EXPECT_REJECTS(detail::parse_idx(Bytes(images.substr(0, 19)), "images"),
                 "images: its shape (2, 1, 2) needs 4");
  EXPECT_REJECTS(detail::parse_idx(Bytes(images.substr(0, 10)), "images"), "cut short");
  std::filesystem::resize_file(folder / "images.gz", 20);
  EXPECT_REJECTS(folder.read("images.gz"), "images.gz: unexpected end of file");
}

}  // namespace
}  // namespace matchstick::test
