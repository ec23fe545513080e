// Saved files of each format version, on a table that the two versions encode differently.

#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

const std::string fixtures = "tests/fixtures/columns/";

std::vector<float> predictions_of(const Model& model) {
  std::vector<float> values;
  for (const auto& [colour, code] : {std::pair{"red", "007"}, {"RED", "7"}, {"Red", "12"}}) {
    values.push_back(model.predict({{"day", 3},
                                    {"when", "2024-01-06"},
                                    {"slash", "20/01/2024"},
                                    {"size", 2.5},
                                    {"AMOUNT_PAID", 500},
                                    {"colour", colour},
                                    {"code", code}})[0]);
  }
  return values;
}

void expect_predictions(const Model& model, const std::vector<double>& expected,
                        double tolerance = 1e-5) {
  const std::vector<float> values = predictions_of(model);
  EXPECT_TRUE(close({values.begin(), values.end()}, expected, tolerance, 0));
}

/// In each checkpoint, both members have trained for two of their four epochs.
void expect_resume(const std::string& version, const std::vector<double>& expected,
                   const std::string& device = "cpu") {
  const Folder folder;
  fs::create_directory(folder / "run");
  fs::copy(fixtures + "checkpoint-" + version + ".safetensors",
           folder / "run/checkpoint.safetensors");
  const Config config = Config::load(fixtures + "config.json")
                            .set("output", folder / "run")
                            .set("training.device", device);
  // The second round resumes the checkpoint that the first one wrote.
  for (const int epochs_left : {4, 0}) {
    Trainer trainer(config);
    int epochs = 0;
    trainer.on_epoch([&](const EpochReport& /*report*/) { ++epochs; });
    trainer.fit(ExistingRun::resume);
    EXPECT_EQ(epochs, epochs_left);
    expect_predictions(Model::load(folder / "run"), expected, device == "cpu" ? 1e-5 : 1e-3);
  }
}

// The values are those that Matchstick 1.0.0 gave.
const std::vector<double> from_version_1{0.8621329, 2.9706733, 4.1283025};

TEST(FormatVersions, Version1KeepsItsRules) {
  expect_predictions(Model::load(fixtures + "model-v1.safetensors"), from_version_1);
  expect_resume("v1", from_version_1);
  const Folder folder;
  Model::load(fixtures + "model-v1.safetensors").save(folder / "again");
  expect_predictions(Model::load(folder / "again"), from_version_1);
}

using FormatVersionsOnGpu = OnGpu;

TEST_F(FormatVersionsOnGpu, Version1Resumes) { expect_resume("v1", from_version_1, "cuda"); }

TEST(FormatVersions, Version2OpensAndResumes) {
  const std::vector<double> expected{3.2237386, 3.4158, 3.5567771};
  expect_predictions(Model::load(fixtures + "model-v2.safetensors"), expected);
  expect_resume("v2", expected);
}

}  // namespace
}  // namespace matchstick::test
