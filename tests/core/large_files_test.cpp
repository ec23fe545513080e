#include <random>
#include <sstream>

#include "tests/support/formats.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

constexpr Index mebibyte = 1 << 20;

/// Whether the address is within a map of the file.
bool is_mapped_from(const void* address, const std::string& file) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> start >> dash >> end;
    if (start <= place && place < end) return line.ends_with(file);
  }
  return false;
}

/// 64 MiB of float32, whose first value is 7, and whose others are 0.
template <class Base>
class LargeArrayFor : public Base {
 protected:
  static constexpr Index side = 4096;

  LargeArrayFor() {
    fs::resize_file(inputs_, header_.size() + side * side * sizeof(float));
    write_at(0, 7);
    folder_.write("y.npy", npy("'|u1'", "(4096,)", repeated({"\0\1", 2}, side / 2)));
  }

  void write_at(Index offset, float value) const {
    std::fstream file(inputs_, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(std::ssize(header_) + offset * Index{sizeof value});
    file.write(reinterpret_cast<const char*>(&value), sizeof value);
  }

  Config config(const std::vector<std::string>& changes = {}) const {
    return detail::changed_config(
        R"({"data": {"train": {"inputs": "x.npy", "targets": "y.npy"}, "validation": 0,
                     "preprocess": "none"},
            "model": {"layers": ["dense"]}, "training": {"epochs": 1, "device": "cpu"}})",
        folder_.path(), changes);
  }

  const Folder folder_;
  const std::string header_ = npy("'<f4'", "(4096, 4096)", "");
  const std::string inputs_ = folder_.write("x.npy", header_);
};

using LargeArray = LargeArrayFor<testing::Test>;

TEST_F(LargeArray, GoesToTheNetworkWithNoCopy) {
  write_at(side * side - 1, -2);
  const detail::Plan plan = detail::plan_from_files(config());
  const ConstView inputs = plan.sets->train->inputs.view();
  EXPECT_TRUE(is_mapped_from(inputs.data, inputs_));
  EXPECT_TRUE(inputs.is_contiguous());
  EXPECT_EQ(inputs.at<float>(0, 0), 7);
  EXPECT_EQ(inputs.at<float>(side - 1, side - 1), -2);
}

TEST_F(LargeArray, TrainsAsACopyOfItDoes) {
  folder_.write("x.npy.gz", gzipped(folder_.read("x.npy")));
  Trainer mapped(config());
  Trainer copied(config({"data.train.inputs=x.npy.gz"}));
  const std::vector<double> before = weights_of(mapped.model());
  mapped.fit();
  copied.fit();
  EXPECT_TRUE(weights_of(mapped.model()) == weights_of(copied.model()));
  EXPECT_FALSE(weights_of(mapped.model()) == before);
}

TEST_F(LargeArray, IsCopiedWhereRowsOrColumnsAreLeftOut) {
  write_at(1, 5);
  const auto first_of = [&](const std::vector<std::string>& changes, Index rows, Index columns) {
    const detail::Plan plan = detail::plan_from_files(config(changes));
    const ConstView inputs = plan.sets->train->inputs.view();
    EXPECT_FALSE(is_mapped_from(inputs.data, inputs_));
    EXPECT_EQ(std::pair(inputs.rows, inputs.columns), std::pair(rows, columns));
    return inputs.at<float>(0, 0);
  };
  EXPECT_EQ(first_of({"data.ignore=0"}, side, side - 1), 5);
  EXPECT_EQ(first_of({"data.split=ordered", "data.validation=0.5"}, side / 2, side), 7);
}

TEST_F(LargeArray, ItsGapsAreFoundAndTheFileIsLeftAlone) {
  EXPECT_REJECTS(detail::plan_from_files(config({"data.missing=7"})),
                 "x.npy row 0, column 0: has no value");
  write_at(side + 2, NAN);
  EXPECT_REJECTS(detail::plan_from_files(config()), "x.npy row 1, column 2: has no value");
}

TEST_F(LargeArray, AWriteToItIsNoticedButANewFileOfItsNameIsHarmless) {
  const detail::Plan plan = detail::plan_from_files(config());
  const detail::Values& inputs = plan.sets->train->inputs;
  fs::create_hard_link(inputs_, folder_ / "old.npy");
  folder_.write("x.npy", "something else");
  inputs.check_unchanged();
  EXPECT_EQ(inputs.view().at<float>(0, 0), 7);

  fs::resize_file(folder_ / "old.npy", 1000);
  EXPECT_THAT([&] { inputs.check_unchanged(); },
              testing::ThrowsMessage<Error>(HasSubstr("x.npy was changed while in use")));
}

TEST_F(LargeArray, AWriteThatKeepsItsSizeStopsTheRun) {
  fs::last_write_time(inputs_, fs::last_write_time(inputs_) - std::chrono::hours(1));
  Trainer trainer(config());
  write_at(0, 8);
  EXPECT_THAT([&] { trainer.fit(); },
              testing::ThrowsMessage<Error>(HasSubstr("x.npy was changed while in use")));
}

/// A GPU streams the rows from the file.
class LargeArrayOnDevices : public LargeArrayFor<OnDevices> {};
INSTANTIATE_TEST_SUITE_P(, LargeArrayOnDevices, testing::Values("cpu", "cuda"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(LargeArrayOnDevices, CuttingItShortLeavesACheckpointThatResumesExactly) {
  const auto trainer_in = [&](const std::string& output) {
    return Trainer(config({"training.epochs=2", "training.device_memory=0", "output=" + output,
                           std::string("training.device=") + GetParam()}));
  };
  trainer_in("whole").fit();
  const std::uintmax_t size = fs::file_size(inputs_);
  // The first cut spoils the second epoch. The other one comes before the model is scored.
  for (const Index epoch : {1, 2}) {
    Trainer trainer = trainer_in("cut");
    trainer.on_epoch([&](const EpochReport& report) {
      EXPECT_EQ(report.epoch, epoch);
      fs::resize_file(inputs_, header_.size());
    });
    EXPECT_THAT([&] { trainer.fit(ExistingRun::resume); },
                testing::ThrowsMessage<Error>(HasSubstr("x.npy was")));
    fs::resize_file(inputs_, size);
    write_at(0, 7);
  }
  Trainer last = trainer_in("cut");
  last.on_epoch([](const EpochReport&) { ADD_FAILURE() << "both epochs were saved"; });
  last.fit(ExistingRun::resume);
  for (const std::string name : {"/model.safetensors", "/history.jsonl"}) {
    EXPECT_TRUE(folder_.read("whole" + name) == folder_.read("cut" + name)) << name;
  }
}

Index unpacked_size(const std::string& packed) {
  const Folder folder;
  detail::InputFile file(folder.write("x.gz", packed));
  std::string part(mebibyte, '\0');
  Index size = 0;
  while (const std::size_t count = file.read(part.data(), part.size())) size += count;
  return size;
}

TEST(Gzip, OnlyAFileThatIsBothHugeAndSwollenIsABomb) {
  std::string part(mebibyte, '\0');
  const std::string zeros = gzipped(part);
  std::generate_n(part.begin(), mebibyte / 64, std::mt19937(1));
  const std::string sparse = gzipped(part);
  EXPECT_EQ(unpacked_size(repeated(zeros, 128)), 128 * mebibyte);
  EXPECT_EQ(unpacked_size(repeated(zeros, 20) + repeated(sparse, 140)), 160 * mebibyte);
  EXPECT_REJECTS(unpacked_size(repeated(zeros, 129)), "as a gzip bomb does");
  EXPECT_REJECTS(unpacked_size(repeated(sparse, 20) + repeated(zeros, 140)), "as a gzip bomb does");
}

}  // namespace
}  // namespace matchstick::test
