// No command replaces or removes a file that it has no right to, and outputs are what they claim.

#include <algorithm>
#include <cstring>
#include <sstream>

#include "core/src/support/output_file.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  Files() {
    folder.write("t.csv", table);
    EXPECT_EQ(train("t.csv --target y --output run").status, 0);
  }

  Outcome shell(const std::string& command) const { return run(folder, command); }
  Outcome train(const std::string& words, const std::string& command = "train") const {
    return shell("matchstick " + command +
                 R"( --device cpu --set training.epochs=2 --set 'model.layers=["dense"]' )" +
                 words);
  }
  Outcome predict(const std::string& words) const {
    return shell("matchstick predict --device cpu run " + words);
  }
  fs::perms mode(const std::string& name) const { return fs::status(folder / name).permissions(); }

  /// Expects that `command` is refused with `message`, and leaves `file` as it was.
  template <class Command>
  void expect_spares(const std::string& file, const std::string& message, const Command& command) {
    const std::string before = folder.read(file);
    const Outcome outcome = command();
    EXPECT_NE(outcome.status, 0) << file;
    EXPECT_THAT(outcome.error, HasSubstr(message)) << file;
    EXPECT_TRUE(folder.read(file) == before) << file;
  }

  const std::string table = [] {
    std::string text = "x,y\n";
    for (int i = 0; i < 40; ++i) {
      text += std::to_string(i % 17) + "," + std::to_string(i * 0.37) + "\n";
    }
    return text;
  }();
  const std::string sweep = "--set 'sweep.training.seed=[1,2]' ";
  Folder folder;
};

TEST_F(Files, ARunSparesAUsersFileBesideARealRun) {
  const std::string tensors = folder.write("foreign", "");
  fs::copy_file("tests/fixtures/pytorch/start-43.safetensors", tensors,
                fs::copy_options::overwrite_existing);
  for (const std::string name :
       {"config.json", "history.jsonl", "history.jsonl.live", "summary.json", "report.html",
        "model.safetensors", "checkpoint.safetensors"}) {
    shell("rm -rf out; cp -r run out");
    folder.write("out/" + name,
                 name.ends_with("safetensors") ? folder.read("foreign") : "{\"mine\": 1}\n");
    for (const std::string flag : {"--overwrite", "--resume"}) {
      expect_spares("out/" + name, "not written by",
                    [&] { return train("t.csv --target y --output out " + flag); });
    }
  }
}

TEST_F(Files, OnlyASweepMindsAUsersLeaderboard) {
  folder.write("run/leaderboard.csv", table);
  EXPECT_EQ(train("run/leaderboard.csv --target y --output run --overwrite").status, 0);
  EXPECT_EQ(folder.read("run/leaderboard.csv"), table);
  expect_spares("run/leaderboard.csv", "not written by a run", [&] {
    return train(sweep + "t.csv --target y --output run --overwrite", "sweep");
  });
}

TEST_F(Files, ARunReplacesASweepAndASweepARun) {
  EXPECT_EQ(train(sweep + "t.csv --target y --output run --overwrite", "sweep").status, 0);
  EXPECT_EQ(train("t.csv --target y --output run --overwrite").status, 0);
  EXPECT_FALSE(fs::exists(folder / "run/leaderboard.csv"));
}

TEST_F(Files, ALoneModelOrAnEditedConfigIsTheUsers) {
  const auto overwrite = [&](const std::string& output) {
    return train("t.csv --target y --overwrite --output " + output);
  };
  shell(
      "mkdir kept; cp run/model.safetensors kept; sed -i 's/\"seed\": 0/\"seed\": 5/' "
      "run/config.json");
  expect_spares("kept/model.safetensors", "not written by", [&] { return overwrite("kept"); });
  expect_spares("run/config.json", "has been edited", [&] { return overwrite("run"); });
}

TEST_F(Files, ARunGoesOnFromItsOwnConfigEvenAfterAnEdit) {
  const std::string resume = "matchstick train run/config.json --output run --resume";
  EXPECT_EQ(shell(resume + " --set training.epochs=3").status, 0);
  EXPECT_EQ(shell(R"(sed -i 's/"epochs": 3/"epochs": 4/' run/config.json; )" + resume).status, 0);
  EXPECT_EQ(std::ranges::count(folder.read("run/history.jsonl"), '\n'), 4);
}

TEST_F(Files, ResumeKeepsWhatStoodInTheModelsPlace) {
  const std::string model = folder.read("run/model.safetensors");
  folder.write("run/model.safetensors", "unknown");
  EXPECT_EQ(train("t.csv --target y --output run --resume").status, 0);
  EXPECT_TRUE(folder.read("run/model.safetensors") == model);
  EXPECT_EQ(folder.read("run/model.safetensors.damaged"), "unknown");
}

TEST_F(Files, ARunSparesItsStartingWeights) {
  shell("ln -s run/model.safetensors link");
  for (const std::string weights : {"run", "link"}) {
    expect_spares("run/model.safetensors", "is one of the inputs", [&] {
      return train("t.csv --target y --output run --overwrite --set model.weights=" + weights);
    });
  }
}

TEST_F(Files, AFileThatAppearsDuringTrainingCostsNeitherItNorTheModel) {
  Trainer trainer(Config::load(folder / "run/config.json").set("output", folder / "late"));
  trainer.on_epoch([&](const EpochReport&) { folder.write("late/report.html", "mine"); });
  EXPECT_REJECTS(trainer.fit(), "report.html was not written by a run");
  EXPECT_EQ(folder.read("late/report.html"), "mine");
  EXPECT_EQ(weights_of(Model::load(folder / "late")), weights_of(Model::load(folder / "run")));
}

TEST_F(Files, NoOutputLandsOnAnInputAModelOrACheckpoint) {
  shell(
      "ln t.csv hard.csv; ln -s t.csv soft.csv; cp run/model.safetensors copy; "
      "ln -s run/checkpoint.safetensors link.hpp");
  for (const char* words : {"t.csv --output hard.csv", "t.csv --output soft.csv",
                            "- --output t.csv <t.csv", "t.csv >>t.csv"}) {
    expect_spares("t.csv", "is one of the inputs", [&] { return predict(words); });
  }
  expect_spares("copy", "holds a model", [&] { return predict("t.csv --output copy"); });
  expect_spares("link.hpp", "holds a model",
                [&] { return shell("matchstick export run --output link.hpp"); });
  const Model model = Model::load(folder / "run");
  EXPECT_REJECTS(model.save(folder / "run/checkpoint.safetensors"), "holds a checkpoint");
  EXPECT_NO_THROW(model.save(folder / "copy"));
}

TEST_F(Files, OutputsKeepTheirPermissions) {
  shell("echo old >out.csv; chmod 600 out.csv run/*");
  EXPECT_EQ(predict("t.csv --output out.csv").status, 0);
  // The early checkpoints remove the report long before it is written again.
  EXPECT_EQ(
      train("t.csv --target y --output run --overwrite --set training.checkpoint_seconds=0").status,
      0);
  for (const char* name : {"out.csv", "run/model.safetensors", "run/report.html"}) {
    EXPECT_EQ(mode(name), fs::perms{0600}) << name;
  }
  shell("chmod 444 out.csv run/report.html");
  expect_spares("out.csv", "read-only", [&] { return predict("t.csv --keep x --output out.csv"); });
  expect_spares("run/report.html", "read-only",
                [&] { return train("t.csv --target y --output run --overwrite"); });
}

TEST_F(Files, StandardOutputByNameIsAppendedTo) {
  folder.write("log", "earlier\n");
  EXPECT_EQ(predict("t.csv --output /dev/stdout >>log").status, 0);
  EXPECT_THAT(folder.read("log"), testing::StartsWith("earlier\ny\n"));
}

TEST_F(Files, PredictionsAreInTheFormatOfTheirExtension) {
  EXPECT_EQ(predict("t.csv --output out.NPY").status, 0);
  const std::string array = folder.read("out.NPY");
  ASSERT_EQ(array.size(), 128 + 40 * sizeof(double));
  EXPECT_THAT(array, HasSubstr("{'descr': '<f8', 'fortran_order': False, 'shape': (40, 1), }"));
  EXPECT_THAT(shell("matchstick inspect out.NPY").out, HasSubstr("40 rows of 1 column, an array"));
  std::istringstream text(predict("t.csv").out.substr(2));
  for (std::size_t at = 128; at < array.size(); at += sizeof(double)) {
    double stored = 0;
    double printed = 0;
    std::memcpy(&stored, &array[at], sizeof stored);
    ASSERT_TRUE(text >> printed);
    EXPECT_NEAR(stored, printed, 1e-12);
  }

  EXPECT_EQ(predict("t.csv --keep x --keep y --output out.tsv").status, 0);
  EXPECT_THAT(folder.read("out.tsv"), testing::StartsWith("x\ty_actual\ty\n0\t0.000000\t"));
  for (const std::string name : {"o.csv.gz", "o.json", "o.xlsx", "o.parquet", "o.npy --keep x"}) {
    EXPECT_EQ(predict("t.csv --output " + name).status, 2) << name;
  }
  EXPECT_NE(shell("ls o.*").status, 0);
}

TEST_F(Files, LabelsThatDifferOnlyInCaseKeepTheirColumns) {
  folder.write("case.csv", "x,y\n1,a\n2,A\n3,a\n4,A\n");
  ASSERT_EQ(train("case.csv --target y --set data.validation=0 --output run --overwrite").status,
            0);
  EXPECT_THAT(predict("case.csv --keep y").out, testing::StartsWith("y_actual,y,p_A,p_a\n"));
}

TEST(OutputFiles, TwoWritersEachGiveAWholeFile) {
  const Folder folder;
  detail::OutputFile first(folder / "out");
  first.write("the first ");
  detail::write_file(folder / "out", "second");
  EXPECT_EQ(folder.read("out"), "second");
  first.write("writer");
  first.finish();
  EXPECT_EQ(folder.read("out"), "the first writer");
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder.path())), 1);
}

TEST(OutputFiles, HaveNoNameThatAKillCouldLeaveBehind) {
  const Folder folder;
  detail::OutputFile file(folder / "out");
  file.write(std::string(1 << 20, 'x'));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace matchstick::test
