#include "tests/support/support.hpp"

#include <sys/wait.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "core/src/model/model_file.hpp"
#include "core/src/support/files.hpp"
#include "core/src/support/output_file.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

void need_gpu() {
  if (Device::cuda_count() > 0) return;
  const char* required = std::getenv("MATCHSTICK_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << "there is no GPU";
  GTEST_SKIP() << "there is no GPU";
}

}  // namespace

void OnGpu::SetUp() { need_gpu(); }

void OnDevices::SetUp() {
  if (device().is_cuda()) need_gpu();
  if (!IsSkipped() && !HasFailure()) stream_ = std::make_unique<Stream>(device());
}

Buffer upload(Stream& stream, Scalar scalar, Index rows, Index columns,
              const std::vector<double>& values) {
  if (std::ssize(values) != rows * columns)
    throw std::logic_error("the values don't fit the shape");
  Stream host(Device::cpu(), Threads{1});
  Buffer typed({}, scalar, rows, columns);
  ops::convert(host, typed.view(), {values.data(), rows, columns});
  Buffer result(stream.device(), scalar, rows, columns);
  transfer(stream, result.view(), typed.view());
  stream.synchronize();
  return result;
}

std::vector<double> download(Stream& stream, ConstView view) {
  Buffer packed;
  if (!view.is_contiguous()) {
    packed = Buffer(view.device, view.scalar, view.rows, view.columns);
    ops::copy(stream, packed.view(), view);
    view = packed.view();
  }
  Buffer typed({}, view.scalar, view.rows, view.columns);
  transfer(stream, typed.view(), view);
  stream.synchronize();
  Stream host(Device::cpu(), Threads{1});
  std::vector<double> values(view.size());
  ops::convert(host, {values.data(), view.rows, view.columns}, typed.view());
  return values;
}

std::vector<double> random_values(Index count, std::uint64_t seed, double low, double high) {
  std::mt19937_64 random(seed);
  std::vector<double> values(count);
  for (double& value : values) {
    value = static_cast<float>(low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53);
  }
  return values;
}

testing::AssertionResult close(const std::vector<double>& actual,
                               const std::vector<double>& expected, double relative,
                               double absolute) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double want = expected[i];
    const double got = actual[i];
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    if (std::isfinite(want) &&
        std::abs(got - want) <= std::max(absolute, relative * std::abs(want))) {
      continue;
    }
    return testing::AssertionFailure() << "value " << i << " is " << got << ", not " << want;
  }
  return testing::AssertionSuccess();
}

Folder::Folder() {
  std::string name = fs::temp_directory_path() / "matchstick-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("can't make a temporary folder");
  path_ = fs::canonical(name);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  detail::write_file(path_ / name, bytes);
  return path_ / name;
}

std::string Folder::read(const std::string& name) const { return detail::read_file(path_ / name); }

Outcome run(const Folder& folder, const std::string& command) {
  for (const char* name : {"configs", "data"}) {
    if (!fs::exists(folder / name)) fs::create_directory_symlink(fs::absolute(name), folder / name);
  }
  const std::string programs = fs::canonical("/proc/self/exe").parent_path();
  const std::string line = fmt::format("cd '{}' && PATH='{}':$PATH && (\n{}\n) >.out 2>.error",
                                       folder.path().string(), programs, command);
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.read(".out"), folder.read(".error")};
}

std::string onnx_python() {
  const fs::path python = fs::canonical("/proc/self/exe").parent_path() / "../onnx/bin/python";
  return fs::exists(python) ? python : "";
}

Problem::Problem(Task task, Index rows, Index width, Index outputs) {
  Stream host(Device::cpu(), Threads{1});
  inputs = upload(host, Scalar::float32, rows, width, random_values(rows * width, 1));
  const Buffer map =
      upload(host, Scalar::float32, width, outputs, random_values(width * outputs, 2));
  targets = Buffer({}, Scalar::float32, rows, outputs);
  ops::matmul(host, targets.view(), inputs.view(), map.view());
  if (task == Task::multilabel) ops::binarize(host, targets.view(), targets.view(), 0);
  if (task == Task::classification) {
    Buffer classes({}, Scalar::int32, rows, 1);
    ops::argmax(host, classes.view(), targets.view());
    targets = std::move(classes);
  }
}

std::vector<double> weights_of(const Model& model) {
  const Folder folder;
  model.save(folder / "model.safetensors");
  std::vector<double> values;
  const detail::ModelData saved = detail::load_model(folder.path());
  for (const auto& [name, tensor] : saved.members[0]) {
    values.insert(values.end(), tensor.values.begin(), tensor.values.end());
  }
  return values;
}

}  // namespace matchstick::test
