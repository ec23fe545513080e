#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

struct Pause : std::exception {};

const Problem& problem() {
  static const Problem rows(Task::classification, 700, 5, 3);  // several runs of steps an epoch
  return rows;
}

Trainer trainer_in(const std::string& output, Config config) {
  return {config.set("output", output), problem().data()};
}

/// Resumes, and is interrupted at the `calls`-th report of progress. False if it ends first.
bool pauses(const std::string& output, const Config& config, int calls) {
  Trainer trainer = trainer_in(output, config);
  trainer.on_progress([&](double) {
    if (--calls == 0) throw Pause();
  });
  try {
    trainer.fit(ExistingRun::resume);
  } catch (const Pause&) {
    return true;
  }
  return false;
}

void stop_after(const std::string& output, const Config& config, Index epoch) {
  Trainer trainer = trainer_in(output, config);
  trainer.on_epoch([&](const EpochReport& report) {
    if (report.epoch == epoch) trainer.stop();
  });
  ASSERT_EQ(trainer.fit(ExistingRun::resume).epochs, epoch);
}

void expect_same_run(const Folder& folder, const std::string& one, const std::string& other) {
  for (const char* name : {"/model.safetensors", "/history.jsonl"}) {
    EXPECT_TRUE(folder.read(one + name) == folder.read(other + name)) << name;
  }
}

SUITE_ON_ENGINES(Resume, "cpu", "layered", "fused");

TEST_P(Resume, AfterAnyEpochGivesTheBitsOfAnUnbrokenRun) {
  const Folder folder;
  for (const char* optimizer : {R"({"type": "adamw", "learning_rate": 0.03})",
                                R"({"type": "sgd", "learning_rate": 0.02, "momentum": 0.9})"}) {
    const Config config = here(busy_config()).set("optimizer", optimizer);
    const Summary whole = trainer_in(folder / "whole", config).fit(ExistingRun::overwrite);
    fs::remove_all(folder / "broken");
    for (const Index epoch : {1, 4}) stop_after(folder / "broken", config, epoch);
    Trainer last = trainer_in(folder / "broken", config);
    std::vector<Index> epochs;
    last.on_epoch([&](const EpochReport& report) { epochs.push_back(report.epoch); });
    const Summary resumed = last.fit(ExistingRun::resume);
    EXPECT_EQ(epochs.at(0), 5);
    EXPECT_EQ(resumed.steps, whole.steps);
    EXPECT_EQ(resumed.best_epoch, whole.best_epoch);
    expect_same_run(folder, "whole", "broken");
  }
}

TEST_P(Resume, FromWithinEpochsToo) {
  const Folder folder;
  // At this rate the best epoch comes early, and patience ends the run.
  const Config config =
      here(busy_config()).set("schedule", "constant").set("training.epochs", "60");
  const Summary whole = trainer_in(folder / "whole", config).fit();
  ASSERT_EQ(whole.epochs, whole.best_epoch + 4);
  int interruptions = 0;
  while (pauses(folder / "broken", config, GetParam() == "cpu" ? 123 : 1)) ++interruptions;
  EXPECT_GE(interruptions, 3);
  expect_same_run(folder, "whole", "broken");
}

TEST_P(Resume, AcrossDevicesAndEnginesIsWithinRounding) {
  const Folder folder;
  Config config =
      busy_config().set("optimizer", R"({"type": "sgd", "learning_rate": 0.003, "momentum": 0.8})");
  config.set("model.layers[1]", "tanh").set("training.epochs", "4");
  Trainer whole = trainer_in(folder / "whole", on("cpu", config));
  whole.fit();
  ASSERT_TRUE(pauses(folder / "broken", on("cpu", config), 200));
  stop_after(folder / "broken", here(config).set("training.threads", "2"), 3);
  Trainer last =
      trainer_in(folder / "broken", on(GetParam() == "fused" ? "layered" : "cpu", config));
  last.fit(ExistingRun::resume);
  EXPECT_TRUE(close(weights_of(last.model()), weights_of(whole.model()), 0, 0x1p-8));
}

TEST(ResumeRules, AFinishedRunStaysAsItIsUnlessItGetsMoreEpochs) {
  const Folder folder;
  Config config = busy_config().set("schedule", "constant").set("training.epochs", "2");
  const Summary first = trainer_in(folder / "run", config).fit(ExistingRun::resume);
  const auto written = fs::last_write_time(folder / "run");
  EXPECT_EQ(trainer_in(folder / "run", config).fit(ExistingRun::resume).json(), first.json());
  EXPECT_EQ(fs::last_write_time(folder / "run"), written);

  config.set("training.epochs", "4");
  EXPECT_EQ(trainer_in(folder / "run", config).fit(ExistingRun::resume).epochs, 4);
  trainer_in(folder / "whole", config).fit();
  expect_same_run(folder, "whole", "run");

  folder.write("run/model.safetensors", "damaged");
  trainer_in(folder / "run", config).fit(ExistingRun::resume);
  expect_same_run(folder, "whole", "run");

  fs::remove(folder / "run/checkpoint.safetensors");
  EXPECT_REJECTS(trainer_in(folder / "run", busy_config()).fit(ExistingRun::resume),
                 "is not this run's");
  trainer_in(folder / "run", config).fit(ExistingRun::resume);
  expect_same_run(folder, "whole", "run");
}

TEST(ResumeRules, MoreEpochsFollowTheLongerRunsSchedule) {
  const Folder folder;
  Config config = busy_config().set("schedule", "null").set("training.epochs", "2");
  trainer_in(folder / "run", config).fit();
  const auto rates_of = [&](const std::string& output) {
    Trainer trainer = trainer_in(output, config.set("training.epochs", "4"));
    std::vector<double> rates;
    trainer.on_epoch([&](const EpochReport& report) { rates.push_back(report.learning_rate); });
    trainer.fit(ExistingRun::resume);
    return rates;
  };
  const std::vector<double> whole = rates_of(folder / "whole");
  EXPECT_THAT(rates_of(folder / "run"), testing::ElementsAre(whole.at(2), whole.at(3)));
}

TEST(ResumeRules, AnotherConfigOrOtherDataIsRefusedWithWhatChanged) {
  const Folder folder;
  stop_after(folder / "run", busy_config(), 1);
  const std::string checkpoint = folder.read("run/checkpoint.safetensors");
  const auto resume_with = [&](const char* key, const char* value) {
    trainer_in(folder / "run", busy_config().set(key, value)).fit(ExistingRun::resume);
  };
  EXPECT_REJECTS(resume_with("optimizer.learning_rate", "0.5"),
                 "optimizer.learning_rate was 0.03 and is now 0.5");
  EXPECT_REJECTS(resume_with("model.layers[0].units", "25"),
                 "model.layers[0].units was 24 and is now 25");
  EXPECT_REJECTS(resume_with("training.epochs", "9"), "training.epochs was 10 and is now 9");
  Config longer = busy_config().set("training.epochs", "20").set("schedule.warmup_steps", "300");
  EXPECT_REJECTS(trainer_in(folder / "run", longer).fit(ExistingRun::resume),
                 "warmup_steps was 20");
  fs::copy(folder / "run/model.safetensors", folder / "start");
  EXPECT_REJECTS(resume_with("model.weights", (folder / "start").c_str()),
                 "model.weights was null");
  EXPECT_REJECTS(resume_with("training.seed", "1"), "training.seed was 0");
  EXPECT_REJECTS(resume_with("training.batch_size", "4"), "training.batch_size was 3");
  EXPECT_REJECTS(resume_with("optimizer.clip_value", "1"), "optimizer.clip_value was null");
  EXPECT_REJECTS(resume_with("data.split_seed", "1"), "the validation rows have changed");

  Problem other(Task::classification, 700, 5, 3);
  const auto resume_on_other = [&] {
    Trainer(busy_config().set("output", folder / "run"), other.data()).fit(ExistingRun::resume);
  };
  other.inputs.view().at<float>(350, 2) += 0.01F;
  EXPECT_REJECTS(resume_on_other(), "rows have changed");
  Stream host;
  ops::add(host, other.inputs.view(), problem().inputs.view(), problem().inputs.view());
  EXPECT_REJECTS(resume_on_other(), "the columns or labels have changed");  // in their units alone
  EXPECT_TRUE(folder.read("run/checkpoint.safetensors") == checkpoint);
  EXPECT_REJECTS(Trainer(busy_config(), problem().data()).fit(ExistingRun::resume), "no output");
}

TEST(ResumeRules, ADamagedOrNewerCheckpointIsRefusedByName) {
  const Folder folder;
  stop_after(folder / "run", busy_config(), 1);
  const std::string name = "run/checkpoint.safetensors";
  const std::string bytes = folder.read(name);
  const auto resume_from = [&](const std::string& changed) {
    folder.write(name, changed);
    trainer_in(folder / "run", busy_config()).fit(ExistingRun::resume);
  };
  EXPECT_REJECTS(resume_from(bytes.substr(0, bytes.size() - 1)), name + ": the tensor");
  EXPECT_REJECTS(resume_from(""), name + ": is not a safetensors file");
  std::string flipped = bytes;
  flipped[bytes.size() - 4] ^= 1;
  EXPECT_REJECTS(resume_from(flipped), name + ": is corrupted");
  const std::string version = R"("format_version":"2")";
  EXPECT_REJECTS(resume_from(std::string(bytes).replace(bytes.find(version), version.size(),
                                                        R"("format_version":"3")")),
                 name + R"(: has the format version "3")");
  EXPECT_REJECTS(resume_from(folder.read("run/model.safetensors")), "is a model, not a checkpoint");
  EXPECT_REJECTS(Model::load(folder.write("other", bytes)), "is a checkpoint, not a model");
}

TEST(ResumeRules, TheHistoryKeepsEachTargetsScores) {
  const Folder folder;
  const Problem values(Task::regression, 60, 5, 2);
  const auto trainer = [&](const char* output) {
    return Trainer(busy_config().set("output", folder / output), values.data());
  };
  trainer("whole").fit();
  Trainer first = trainer("broken");
  first.on_epoch([&](const EpochReport&) { first.stop(); });
  first.fit();
  trainer("broken").fit(ExistingRun::resume);
  EXPECT_THAT(folder.read("broken/history.jsonl"), HasSubstr("per_target"));
  expect_same_run(folder, "whole", "broken");
}

// The file must never be written again: it stands for the checkpoints that users have saved. It is
// from within the third of four epochs, and the result is that of the run that it was cut from.
TEST(ResumeRules, AVersion1CheckpointGoesOn) {
  const Folder folder;
  const std::string fixtures = "tests/fixtures/run-v1/";
  fs::create_directory(folder / "run");
  fs::copy(fixtures + "checkpoint.safetensors", folder / "run");
  Trainer trainer(Config::load(fixtures + "config.json").set("output", folder / "run"));
  std::vector<Index> epochs;
  trainer.on_epoch([&](const EpochReport& report) { epochs.push_back(report.epoch); });
  trainer.fit(ExistingRun::resume);
  EXPECT_THAT(epochs, testing::ElementsAre(3, 4));
  EXPECT_EQ(std::ranges::count(folder.read("run/history.jsonl"), '\n'), 4);
  EXPECT_TRUE(close(weights_of(trainer.model()), weights_of(Model::load(fixtures)), 1e-4, 1e-6));
}

// As above, for a finished sweep of ensembles. NumPy computed the probabilities from its model.
TEST(ResumeRules, AVersion1SweepStillGivesItsModel) {
  const Folder folder;
  fs::create_directory(folder / "run");
  fs::copy("tests/fixtures/sweep-v1/checkpoint.safetensors", folder / "run");
  Trainer trainer = Trainer::sweep(
      Config::load("tests/fixtures/run-v1/config.json",
                   {"training.ensemble=2", "sweep.optimizer.learning_rate=[0.001, 0.05]",
                    "output=" + folder / "run"}));
  trainer.on_epoch([](const EpochReport&) { ADD_FAILURE(); });
  EXPECT_EQ(trainer.fit(ExistingRun::resume).leaderboard.at(0).number, 1);
  for (const Model& model : {trainer.model(), Model::load("tests/fixtures/sweep-v1")}) {
    const std::vector<float> chances = model.predict(std::vector{4.0F, 5.0F});
    EXPECT_TRUE(close({chances.begin(), chances.end()}, {0.3794434, 0.6205566}, 0, 1e-6));
  }
}

}  // namespace
}  // namespace matchstick::test
