#pragma once

// Tests run from the top of the repository.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <matchstick/matchstick.hpp>
#include <string>
#include <vector>

namespace matchstick::test {

using testing::HasSubstr;

/// Skips without a GPU, or fails if MATCHSTICK_REQUIRE_GPU is 1.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override;
};

/// Runs once on the CPU and once, as `OnGpu` does, on the GPU.
class OnDevices : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;
  static Device device() { return Device::parse(GetParam()); }
  Stream& stream() { return *stream_; }

 private:
  std::unique_ptr<Stream> stream_;
};

#define SUITE_ON_DEVICES(Suite)                                     \
  using Suite = OnDevices;                                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return std::string(test.param); })

#define EXPECT_REJECTS(statement, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<InputError>(HasSubstr(text)))

/// Values, row by row, as any scalar on the stream's device.
Buffer upload(Stream& stream, Scalar scalar, Index rows, Index columns,
              const std::vector<double>& values);
/// Any view's values, row by row.
std::vector<double> download(Stream& stream, ConstView view);

/// Seeded values between `low` and `high`.
std::vector<double> random_values(Index count, std::uint64_t seed, double low = -1,
                                  double high = 1);

/// NaN and infinities must match exactly, and the rest within either tolerance.
testing::AssertionResult close(const std::vector<double>& actual,
                               const std::vector<double>& expected, double relative,
                               double absolute);

/// A temporary folder.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view bytes) const;
  std::string read(const std::string& name) const;

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status;
  std::string out;
  std::string error;
};

/// Runs a shell command in `folder`, where the built programs are on the PATH, and `configs` and
/// `data` are those of the repository.
Outcome run(const Folder& folder, const std::string& command);

/// The Python with ONNX Runtime that scripts/test.sh puts in build/, or "" in another build.
std::string onnx_python();

/// Seeded rows whose targets follow from their inputs.
struct Problem {
  Problem(Task task, Index rows, Index width, Index outputs);
  Data data() const { return {inputs.view(), targets.view()}; }

  Buffer inputs;
  Buffer targets;
};

/// The model's tensors, one after another.
std::vector<double> weights_of(const Model& model);

}  // namespace matchstick::test
