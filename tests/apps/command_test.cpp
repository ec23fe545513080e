#include <nlohmann/json.hpp>

#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::StartsWith;

constexpr const char* quick = "matchstick train configs/digits.json --set training.epochs=3 ";

SUITE_ON_DEVICES(Command);

TEST_P(Command, ARunFolderRepeatsScoresAndPredicts) {
  const Folder folder;
  const std::string device = std::string(" --device ") + GetParam();
  const Outcome trained = run(folder, quick + device + " --json");
  ASSERT_EQ(trained.status, 0) << trained.error;
  EXPECT_EQ(trained.out, folder.read("runs/digits/summary.json"));
  const json summary = json::parse(trained.out);
  EXPECT_EQ(summary["steps"], 60);
  EXPECT_EQ(summary["engine"], "fused");
  EXPECT_EQ(run(folder, "ls runs/digits").out,
            "checkpoint.safetensors\nconfig.json\nhistory.jsonl\nmodel.safetensors\nreport."
            "html\nsummary.json\n");
  EXPECT_THAT(folder.read("runs/digits/report.html"),
              testing::AllOf(HasSubstr("best epoch: " + summary["best_epoch"].dump()),
                             HasSubstr("Confusion matrix")));
  EXPECT_EQ(std::ranges::count(folder.read("runs/digits/history.jsonl"), '\n'), 3);

  ASSERT_EQ(run(folder, "matchstick train runs/digits/config.json --output again").status, 0);
  for (const std::string name : {"/model.safetensors", "/history.jsonl", "/config.json"}) {
    EXPECT_TRUE(folder.read("again" + name) == folder.read("runs/digits" + name)) << name;
  }

  const std::string operands = " runs/digits data/digits/test.csv" + device;
  EXPECT_EQ(json::parse(run(folder, "matchstick evaluate --json" + operands).out), summary["test"]);

  const std::string text = run(folder, "matchstick predict" + operands).out;
  EXPECT_THAT(text, StartsWith("digit,p_0,p_1,"));
  const detail::Table predicted = read_table(text);
  const detail::Table truth = read_table(folder.read("data/digits/test.csv"));
  double right = 0;
  for (Index row = 0; row < truth.rows; ++row) right += predicted(row, 0) == truth(row, 64) ? 1 : 0;
  EXPECT_DOUBLE_EQ(right / static_cast<double>(predicted.rows), summary["test"]["accuracy"]);
}

TEST_P(Command, OneEpochOfOneStepIsInTheSingular) {
  const Folder folder;
  const std::string once = "--set training.epochs=1 --set training.batch_size=2000 --device ";
  EXPECT_THAT(run(folder, quick + once + GetParam()).out, HasSubstr("trained 1 epoch (1 step) in"));
}

TEST_P(Command, DivergenceExitsWith1AndWritesNoModel) {
  const Folder folder;
  const Outcome outcome =
      run(folder,
          std::string("matchstick train configs/diabetes.json --set loss=mse --set optimizer=sgd "
                      "--set optimizer.learning_rate=1e6 --device ") +
              GetParam());
  expect_failure(outcome, 1, "diverged in epoch 1");
  EXPECT_THAT(outcome.error, HasSubstr("lower optimizer.learning_rate"));
  EXPECT_FALSE(fs::exists(folder / "runs/diabetes/model.safetensors"));
}

TEST_P(Command, GradcheckReportsEachLayer) {
  const Outcome outcome = run(
      Folder(), std::string("matchstick gradcheck configs/diabetes.json --device ") + GetParam());
  EXPECT_EQ(outcome.status, 0) << outcome.error;
  EXPECT_THAT(outcome.out, HasSubstr("layers[1] swish"));
  EXPECT_THAT(outcome.out, HasSubstr("passed in float64 on " + device().name()));
}

TEST(Cli, AFolderThatHoldsARunIsKeptUnlessOverwritten) {
  const Folder folder;
  ASSERT_EQ(run(folder, quick).status, 0);
  const std::string model = folder.read("runs/digits/model.safetensors");
  expect_failure(run(folder, quick), 2, "already holds a run");
  const std::string again = quick + std::string("--overwrite --set training.seed=1 ");
  EXPECT_EQ(run(folder, again + "--set optimizer.learning_rate=1e30").status, 1);
  EXPECT_TRUE(folder.read("runs/digits/model.safetensors") == model);
  EXPECT_EQ(run(folder, again).status, 0);
  EXPECT_FALSE(folder.read("runs/digits/model.safetensors") == model);
}

TEST(Cli, WithoutAGpuItSaysSo) {
  const Folder folder;
  const std::string hidden = std::string("CUDA_VISIBLE_DEVICES= ") + quick;
  EXPECT_THAT(run(folder, hidden).error,
              testing::ContainsRegex("device: cpu.*(no NVIDIA GPU|without CUDA)"));
  expect_failure(run(folder, hidden + "--overwrite --device cuda"), 1, "can't use cuda:0");
}

TEST(Cli, BadUsageConfigOrDataExitsWith2) {
  const Folder folder;
  expect_failure(run(folder, "matchstick"), 2, "Examples:");
  expect_failure(run(folder, "matchstick trian x"), 2, "trian");
  expect_failure(run(folder, "matchstick train"), 2, "CONFIG");
  expect_failure(run(folder, "matchstick train absent.json"), 2, "absent.json");
  expect_failure(run(folder, quick + std::string("--device tpu")), 2, "--device");
  expect_failure(run(folder, quick + std::string("--set data.target=digits")), 2,
                 R"(did you mean "digit"?)");
  expect_failure(run(folder, "matchstick predict absent data/digits/test.csv"), 2, "absent");
  EXPECT_FALSE(fs::exists(folder / "runs"));
}

TEST(Cli, HelpAndVersionGoToStandardOutput) {
  const Folder folder;
  EXPECT_EQ(run(folder, "matchstick --version").out, "matchstick " + std::string(version()) + "\n");
  EXPECT_THAT(run(folder, "matchstick predict --help").out, HasSubstr("Example:"));
}

TEST(Cli, ProgressIsABarOnATerminalAndLinesInAPipe) {
  const Folder folder;
  const std::string piped = run(folder, quick).error;
  EXPECT_THAT(piped, HasSubstr("\nepoch 2/3  loss "));
  EXPECT_EQ(piped.find('\r'), std::string::npos);
  const Outcome live =
      run(folder, std::string("script -qec '") + quick + "--overwrite' /dev/null </dev/null");
  EXPECT_THAT(live.out, HasSubstr("\r[################] 3/3  0:00 left  loss "));
}

TEST(Cli, PredictFindsColumnsByNameOrPositionAndGivesTheTargetsUnits) {
  const Folder folder;
  folder.write("train.csv", "=y,a,b\n1000001.5,1,0\n1000002.5,2,1\n1000003.5,3,0\n1000004.5,4,1\n");
  folder.write("c.json", R"({"data": {"train": "train.csv", "target": "=y", "validation": 0,
    "preprocess": "standard"},
    "model": {"layers": ["dense"]}, "optimizer": {"type": "sgd", "learning_rate": 0.3},
    "training": {"precision": "fp32"}})");
  ASSERT_EQ(run(folder, "matchstick train c.json").status, 0);
  for (const char* rows : {"b,extra,a\n1,9,6\n", "6,1\n", "0,6,1\n"}) {
    folder.write("new.csv", rows);
    EXPECT_EQ(run(folder, "matchstick predict runs/c new.csv --output out.csv").out, "");
    const detail::Table table = read_table(folder.read("out.csv"));
    EXPECT_EQ(table.fields[0].name, "'=y");
    EXPECT_NEAR(table(0, 0), 1000006.5, 1e-3) << rows;
  }
  folder.write("new.csv", "b,c\n1,2\n");
  expect_failure(run(folder, "matchstick predict runs/c new.csv"), 2, R"("a" is not a column)");
  expect_failure(run(folder, "matchstick predict runs/c train.csv --output train.csv"), 2,
                 "would be lost");
  expect_failure(run(folder, "matchstick predict runs/c train.csv >/dev/full"), 1, "No space left");
}

TEST(Cli, FineTuningGoesByItsOwnTargetInAWiderFile) {
  const Folder folder;
  folder.write("old.csv", "a,y\n-1,0\n1,1\n");
  folder.write("new.csv", "id,y,a,z\n7,0,-1,1\n8,1,1,0\n");
  folder.write("c.json", R"({"data": {"train": "old.csv", "target": "y", "validation": 0},
    "model": {"layers": ["dense"]}, "optimizer": {"learning_rate": 0.1}, "training": {"epochs": 99}})");
  ASSERT_EQ(run(folder, "matchstick train c.json").status, 0);
  const std::string tune =
      "matchstick train c.json --json --output tuned --set model.weights=runs/c "
      "--set data.train=new.csv --set data.test=new.csv --set data.target=z";
  EXPECT_EQ(json::parse(run(folder, tune).out)["test"]["accuracy"], 1);
  EXPECT_THAT(run(folder, "matchstick predict tuned old.csv").out, StartsWith("z,p_0,p_1\n1,"));
  expect_failure(run(folder, "matchstick predict tuned old.csv --output tuned/model.safetensors"),
                 2, "would be lost");
}

TEST(Cli, TargetsInAFileOfTheirOwnGoByNameAndTheRunRepeats) {
  const Folder folder;
  folder.write("x.csv", "0\n1\n2\n3\n");
  folder.write("uv.csv", "u,v\n1.5,-10\n2.5,-20\n3.5,-30\n");
  folder.write("vu.csv", "v,u\n-10,1.5\n-20,2.5\n-30,3.5\n");
  folder.write("c.json",
               R"({"data": {"train": {"inputs": "x.csv", "targets": "uv.csv"}, "header": true,
    "test": {"inputs": "x.csv", "targets": "vu.csv"}, "validation": 0}, "training": {"epochs": 5}})");
  const json summary = json::parse(run(folder, "matchstick train c.json --json").out);
  EXPECT_EQ(summary["test"], summary["train"]);
  EXPECT_EQ(
      json::parse(run(folder, "matchstick train runs/c/config.json --output b --json").out)["test"],
      summary["test"]);
}

TEST(Cli, ArraysTrainEvaluateAndPredict) {
  const Folder folder;
  fs::copy("tests/fixtures/pytorch", folder.path());
  folder.write("c.json",
               R"({"data": {"train": {"inputs": "inputs.npy", "targets": "multilabel.npy"},
                             "validation": 0}, "training": {"epochs": 5}})");
  const json summary = json::parse(run(folder, "matchstick train c.json --json").out);
  EXPECT_EQ(
      json::parse(run(folder, "matchstick evaluate runs/c inputs.npy multilabel.npy --json").out),
      summary["train"]);
  EXPECT_THAT(run(folder, "matchstick predict runs/c/model.safetensors inputs.npy").out,
              StartsWith("target_0,target_1,target_2,p_target_0,"));
  expect_failure(run(folder, "matchstick evaluate runs/c inputs.npy"), 2, "name it too");
}

}  // namespace
}  // namespace matchstick::test
