// Small files that ask for huge amounts of memory or time.

#include "tests/support/formats.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using namespace std::string_literals;

// AddressSanitizer reserves terabytes of addresses, so it has to keep the cap itself.
#ifdef MATCHSTICK_SANITIZED
constexpr std::string_view memory_cap = "ASAN_OPTIONS=hard_rss_limit_mb=1900";
#else
constexpr std::string_view memory_cap = "ulimit -v 1950000 &&";
#endif

constexpr std::string_view as_data = "train x --target 0";
constexpr std::string_view as_config = "train x";
constexpr std::string_view as_model = "predict x data/penguins.csv";

/// Runs the command, with 2 GB of memory, on a file named x.
void expect_refusal(std::string_view command, std::string_view file, const std::string& message) {
  const Folder folder;
  folder.write("x", file);
  expect_failure(run(folder, fmt::format("{} matchstick {} --device cpu", memory_cap, command)), 2,
                 message);
}

std::string safetensors(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

/// Unpacks to `start`, and then 8 GiB of `filler`.
std::string bomb(const std::string& start, std::string_view filler) {
  return gzipped(start) + repeated(gzipped(repeated(filler, (1U << 20) / filler.size())), 8192);
}

TEST(Hostile, AHeaderThatClaimsTerabytes) {
  const std::vector<std::tuple<std::string_view, std::string, std::string>> cases{
      {as_data, npy("'<f4'", "(1000000000, 1000)", "abcd"), "needs 4000000000000 bytes"},
      {as_data, "\x93NUMPY\2\0\xff\xff\xff\xff{"s, "x: the header is cut short"},
      {as_data, "\0\0\x08\2\x80\0\0\0\0\0\x08\0abcd"s, "needs 4398046511104 bytes"},
      {as_model, "\0\0\0\0\0\1\0\0{}"s, "x: is cut short within its header"},
      {as_model,
       safetensors(R"({"w": {"dtype": "F32", "shape": [1000000000000], "data_offsets": [0, 4]}})",
                   "abcd"),
       "its shape needs 4000000000000"},
      {as_model,
       safetensors(R"({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4000000000000]}})"),
       "lies outside the file"}};
  for (const auto& [command, file, message] : cases) {
    expect_refusal(command, file, message);
    expect_refusal(command, gzipped(file), message);
  }
}

TEST(Hostile, AGzipBomb) {
  const std::string message = "x: unpacks to over 128 MiB and over 100 times its size";
  expect_refusal(as_data, bomb("y,a\n", "1,2\n"), message);
  expect_refusal(as_data, bomb("y,a\n", "\n"), message);
  expect_refusal(as_data, bomb(npy("'<f4'", "(2097152, 1024)", ""), "\0"s), message);
  expect_refusal(as_config, bomb("{", " "), message);
  expect_refusal(as_model, bomb("\0\0\0\0\2\0\0\0{"s, " "), message);
}

TEST(Hostile, TensorsThatShareTheirBytes) {
  std::string header = "{";
  for (int i = 0; i < 1000; ++i) {
    header += fmt::format(R"("{}": {{"dtype": "F32", "shape": [{}], "data_offsets": [0, {}]}},)", i,
                          1 << 20, 4 << 20);
  }
  header.back() = '}';
  expect_refusal(as_model, safetensors(header, std::string(4 << 20, '\0')),
                 R"(x: the tensors up to "1" overlap)");
}

TEST(Hostile, AConfigThatIsTooDeepWideOrLong) {
  expect_refusal(as_config, repeated("[", 10'000) + repeated("]", 10'000), "nested more than 32");
  expect_refusal(as_config, repeated(R"({"data":)", 10'000) + "1" + repeated("}", 10'000),
                 "nested more than 32");
  expect_refusal("train x --set " + repeated("a.", 10'000) + "a=1", "{}", "more than 32 parts");
  std::string keys = "{";
  for (int i = 0; i <= 10'000; ++i) keys += fmt::format(R"("{}": 1,)", i);
  expect_refusal(as_config, keys, "an object has more than 10000 keys");
  expect_refusal(as_config, std::string(17 << 20, ' '), "x: is larger than the limit of 16 MiB");
}

TEST(Hostile, ATrillionUnits) {
  for (const char* units : {"1000000000000", "1e12"}) {
    expect_refusal(
        as_config,
        fmt::format(R"({{"model": {{"layers": [{{"type": "dense", "units": {}}}]}}}})", units),
        "x: model.layers[0].units: must be");
  }
}

}  // namespace
}  // namespace matchstick::test
