// Every byte of a file is either read, or the cause of an error that names it.

#include <sys/mman.h>

#include <csignal>

#include "core/src/model/safetensors.hpp"
#include "tests/support/formats.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string safetensors_of(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

TEST(WholeInput, GzipMembersAreJoinedAndOtherDataIsAnError) {
  const std::string start = gzipped("a,b\n1,2\n");
  EXPECT_THAT(values_of(read_table(start + gzipped("3,4\n") + "\0\0\0"s)), ElementsAre(1, 2, 3, 4));
  EXPECT_REJECTS(read_table(start + "3,4\n"), fmt::format("ends at byte {}", start.size()));
  EXPECT_REJECTS(read_table(start + std::string(100'000, '\0') + "3"), "other data follows");
  EXPECT_REJECTS(read_table(start + "\x1f"), "unexpected end of file");
  EXPECT_REJECTS(read_table(start.substr(0, start.size() - 1)), "unexpected end of file");
}

TEST(WholeInput, TheLastLetterLeavesTheDecoder) {
  EXPECT_THAT(read_table("y,x\n1,ab\n2,cd", {"data.encoding=cp1258"}).fields[1].texts,
              ElementsAre("ab", "cd"));
}

TEST(WholeInput, BytesThatNoArrayOwnsAreAnError) {
  EXPECT_REJECTS(read_table(npy("'|u1'", "(2,)", "abc")), "2 bytes of data, but there are 3");
  EXPECT_REJECTS(read_table("\0\0\x08\1\0\0\0\2abc"s), "2 bytes of data, but there are 3");
  const std::string tensor = R"({"dtype": "F32", "shape": [1], "data_offsets": [1, 5]})";
  EXPECT_REJECTS(detail::parse_safetensors(safetensors_of(R"({"w": )" + tensor + "}", "abcdefgh")),
                 "has 4 bytes that no tensor owns");
  const std::string twice = fmt::format(R"({{"v": {0}, "w": {0}}})", tensor);
  EXPECT_REJECTS(detail::parse_safetensors(safetensors_of(twice, "abcdefgh")), "overlap");
}

TEST(WholeInput, HalfPrecisionIsExact) {
  const std::string bytes = "\x00\x3c\x00\xc1\xff\x7b\x01\x00\x00\x04\x00\x7e"s;
  const std::vector<double> values{1, -2.5, 65'504, 0x1p-24, 0x1p-14, NAN};
  EXPECT_TRUE(close(values_of(read_table(npy("'<f2'", "(6,)", bytes))), values, 0, 0));
  EXPECT_THAT(values_of(read_table(npy("'>f2'", "(1,)", "\x3e\x00"s))), ElementsAre(1.5));
  EXPECT_REJECTS(read_table(npy("'<f2'", "(1,)", "\x00\xfc"s)), "-inf is not a finite number");
  const std::string file = safetensors_of(
      R"({"w": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}})", bytes.substr(0, 4));
  EXPECT_THAT(detail::parse_safetensors(file).tensors.at("w").values, ElementsAre(1, -2.5));
}

TEST(WholeInput, OtherFormatsAreRefusedByNameGzippedOrNot) {
  const std::string zip = "PK\3\4" + std::string(26, '\0');
  const std::vector<std::pair<std::string, std::string>> files{
      {"PAR1\x15\x04", "read_parquet(FILE).to_csv"},
      {zip + "[Content_Types].xml", "(XLSX)"},
      {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "(XLS)"},
      {zip + "arr_0.npy", "NPZ"},
      {zip + "t.csv", "a zip archive"},
      {"BZh91AY&SY\1", "bzip2"},
      {"\xfd\x37zXZ\0"s, "xz"},
      {"\x28\xb5\x2f\xfd\4", "zstd"},
      {"t.csv" + std::string(252, '\0') + "ustar", "a tar archive"},
      {"% Iris\n\n@RELATION iris\n@ATTRIBUTE x REAL\n", "ARFF"},
      {"+1 1:0.5 7:1\n-1 qid:3 2:1e-3 # note\n", "LibSVM"},
      {"[\n  {\"a\": 1}\n]\n", "JSON"},
      {"<!DOCTYPE html>\n", "HTML"}};
  for (const auto& file : files) {
    EXPECT_REJECTS(read_table(file.first), file.second);
    EXPECT_REJECTS(read_table(gzipped(file.first)), file.second);
  }
  for (const char* text : {"PAR1,PAR2\n1,2\n3,4\n", "1 9:30 10:15\n2 9:30 11:00\n"}) {
    EXPECT_EQ(read_table(text, {"data.header=true"}).rows, text[0] == 'P' ? 2 : 1);
  }
}

TEST(WholeInput, TextKeepsItsRawSpellings) {
  const detail::Field field = read_table("n,c\n1, red\n2,red\n3,\"red \"\n4, ?\n").fields[1];
  EXPECT_THAT(field.texts, ElementsAre("red"));
  EXPECT_THAT(field.raw_cells, ElementsAre(testing::Pair(" ?", testing::IsNan()),
                                           testing::Pair(" red", 0), testing::Pair("red ", 0)));
}

TEST(TypedColumns, AreReadByNameAndInParts) {
  detail::Frame frame{"frame", true, 3, {{"size"}, {"colour", detail::FrameColumn::Type::text}}};
  frame.columns[0].hold({1, 2, 3});
  for (const char* cell : {"red", "blue", "red"}) frame.columns[1].texts.add(cell);
  const detail::Source columns{.frame = std::make_shared<detail::Frame>(frame)};
  detail::TableReader reader(columns, {});
  EXPECT_EQ(reader.column_names().find("COLOUR"), 1);
  const std::vector<detail::Request> colour{{1, detail::Reading::text}};
  EXPECT_THAT(values_of(reader.read(colour, 2)), ElementsAre(0, 1));
  EXPECT_THAT(reader.read(colour).place(0, 0), testing::EndsWith(R"(row 2, column "colour")"));
  EXPECT_REJECTS(detail::TableReader(columns, {}).read_all(detail::Reading::number),
                 "is not a number");
}

TEST(MappedFile, ThatIsCutShortReadsAsZerosAndSaysSo) {
  const Folder folder;
  const std::string name = folder.write("x", std::string(1 << 20, 'x'));
  const detail::MappedFile file(name);
  std::filesystem::resize_file(name, 1);
  EXPECT_EQ(std::ranges::count(file.bytes(), '\0'), (1 << 20) - 1);
  EXPECT_THROW(file.check_unchanged(), detail::FileChanged);
}

/// Raises SIGBUS in a mapping of the host's own, after Matchstick has installed its handler.
void fault_in_the_host(void (*handler)(int)) {
  std::signal(SIGBUS, handler);
  const detail::MappedFile ours("/proc/self/exe");
  const void* page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  std::_Exit(*static_cast<const volatile char*>(page));
}

TEST(MappedFile, LeavesOtherFaultsToTheHost) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fault_in_the_host([](int) { std::_Exit(7); }), testing::ExitedWithCode(7), "");
  EXPECT_EXIT(fault_in_the_host(SIG_DFL), testing::KilledBySignal(SIGBUS), "");
}

}  // namespace
}  // namespace matchstick::test
