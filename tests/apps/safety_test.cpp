// The command against signals, full disks and other runs.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* config = R"({
  "data": {"train": "data/penguins.csv", "target": "species"},
  "model": {"layers": [{"type": "dense", "units": 16}, "relu", {"type": "dropout", "rate": 0.2}, "dense"]},
  "training": {"epochs": 12, "batch_size": 8, "checkpoint_seconds": 0, "device": "cpu", "threads": 1}
})";

/// `matchstick train` in the background.
class Training {
 public:
  Training(const Folder& folder, const std::string& output, std::vector<std::string> words = {})
      : output_(folder / output) {
    words.insert(words.begin(), {fs::canonical("/proc/self/exe").parent_path() / "matchstick",
                                 "train", folder / "config.json", "--output", output_});
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (const int file : {1, 2})
      posix_spawn_file_actions_addopen(&quiet, file, "/dev/null", O_WRONLY, 0);
    if (posix_spawn(&process_, pointers[0], &quiet, nullptr, pointers.data(), environ) != 0) {
      throw Error("can't start the command");
    }
    posix_spawn_file_actions_destroy(&quiet);
  }
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  ~Training() { end_with(SIGKILL); }

  /// Or until it has ended.
  void wait_for_epochs(Index count) {
    while (!has_ended(WNOHANG)) {
      std::ifstream history(output_ / "history.jsonl.live");
      if (history && std::count(std::istreambuf_iterator(history), {}, '\n') >= count) return;
      std::this_thread::sleep_for(200us);
    }
  }

  /// Gives the exit status, or minus the signal that it died of.
  int end_with(int signal) {
    if (!has_ended(WNOHANG)) kill(process_, signal);
    has_ended(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }

 private:
  bool has_ended(int flags) { return ended_ = ended_ || waitpid(process_, &status_, flags) != 0; }

  fs::path output_;
  pid_t process_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

class Safety : public testing::Test {
 protected:
  Safety() { folder.write("config.json", config); }

  Outcome train(const std::string& flags) const {
    return run(folder, "matchstick train config.json " + flags);
  }

  /// The names in a run's folder, and the bytes of those files that don't hold a time.
  std::map<std::string, std::string> contents(const std::string& output) const {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::directory_iterator(folder / output)) {
      const std::string name = entry.path().filename();
      const bool timed =
          name == "summary.json" || name == "report.html" || name == "checkpoint.safetensors";
      files[name] = timed ? "" : folder.read(fs::path(output) / name);
    }
    return files;
  }

  Folder folder;
};

TEST_F(Safety, AKillAtAnyMomentResumesToTheSameResult) {
  ASSERT_EQ(train("--output whole").status, 0);
  std::mt19937 random(6);
  int killed = 0;
  for (int attempt = 0; killed < 50; ++attempt) {
    ASSERT_LT(attempt, 150) << "the run ends before it can be killed";
    fs::remove_all(folder / "run");
    Training training(folder, "run");
    training.wait_for_epochs(static_cast<Index>(random() % 13));
    std::this_thread::sleep_for(1us * (random() % 3'000));
    if (training.end_with(SIGKILL) != -SIGKILL) continue;
    ++killed;
    const Outcome resumed = train("--output run --resume");
    ASSERT_EQ(resumed.status, 0) << resumed.error;
    ASSERT_TRUE(contents("run") == contents("whole")) << "at attempt " << attempt;
  }
}

TEST_F(Safety, SignalsSaveAndExitWith130) {
  const std::vector<std::string> long_run{"--set=training.epochs=2000",
                                          "--set=training.checkpoint_seconds=1000", "--resume"};
  const std::string flags = long_run[0] + " " + long_run[1];
  ASSERT_EQ(train("--output whole " + flags).status, 0);
  Index epochs = 0;
  for (const int signal : {SIGINT, SIGTERM}) {
    Training training(folder, "run", long_run);
    training.wait_for_epochs(epochs + 2);
    EXPECT_EQ(training.end_with(signal), 130);
    const Index saved = std::ranges::count(folder.read("run/history.jsonl"), '\n');
    EXPECT_GE(saved, epochs + 2);
    epochs = saved;
    EXPECT_FALSE(fs::exists(folder / "run/summary.json"));
    EXPECT_EQ(run(folder, "matchstick evaluate run data/penguins.csv").status, 0);
  }
  EXPECT_EQ(train("--output run --resume " + flags).status, 0);
  EXPECT_TRUE(contents("run") == contents("whole"));
}

TEST_F(Safety, ARunOutlivesTheReaderOfItsProgress) {
  train("--output run --set training.epochs=300 2>&1 | head -c 1");
  EXPECT_TRUE(fs::exists(folder / "run/summary.json"));
}

TEST_F(Safety, TwoRunsCannotShareAFolder) {
  run(folder, "true");  // which links the data
  Training first(folder, "run", {"--set=training.epochs=1000000"});
  first.wait_for_epochs(1);
  for (const char* flag : {"--overwrite", "--resume"}) {
    const Outcome second = train(std::string("--output run ") + flag);
    EXPECT_EQ(second.status, 2);
    EXPECT_THAT(second.error, HasSubstr("run is in use by another run"));
  }
  EXPECT_EQ(first.end_with(SIGINT), 130);
}

// A limit on the size of files stands for a full disk. All but the checkpoint fit.
TEST_F(Safety, AFullDiskLeavesThePreviousFilesWhole) {
  ASSERT_EQ(train("--output run").status, 0);
  const auto before = contents("run");
  const std::string checkpoint = folder.read("run/checkpoint.safetensors");
  ASSERT_GT(checkpoint.size(), before.at("model.safetensors").size() + 2'048);
  for (const char* seconds : {"0", "1000"}) {
    const Outcome outcome = run(
        folder,
        "ulimit -f " + std::to_string(before.at("model.safetensors").size() / 512 + 2) +
            "; matchstick train config.json --output run --overwrite --json --set training.seed=1"
            " --set training.checkpoint_seconds=" +
            seconds);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.error,
                testing::ContainsRegex("can't write .*checkpoint.safetensors: File too large"));
    EXPECT_TRUE(contents("run") == before);
    EXPECT_TRUE(folder.read("run/checkpoint.safetensors") == checkpoint);
  }
}

TEST_F(Safety, AFolderThatCannotBeWrittenIsFoundBeforeTraining) {
  for (const char* output : {"/proc", "/proc/run"}) {  // not even root can
    const Outcome outcome = train(std::string("--output ") + output);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.error, testing::ContainsRegex("can't (write in|make the folder) /proc"));
    EXPECT_THAT(outcome.error, testing::Not(HasSubstr("epoch 1/")));
  }
}

TEST_F(Safety, ResumeExcludesOverwriteAndNamesAChangedFile) {
  EXPECT_EQ(train("--resume --overwrite").status, 2);
  const std::string own_copy = "--output run --set data.train=copy.csv --resume";
  run(folder, "cp data/penguins.csv copy.csv");
  ASSERT_EQ(train("--output run --resume").status, 0);
  EXPECT_EQ(train(own_copy).status, 0);
  run(folder, "sed -i 's/female/f/' copy.csv");
  EXPECT_THAT(train(own_copy).error, HasSubstr("the columns or labels have changed"));
  run(folder, "sed -i '$d' copy.csv");
  const Outcome outcome = train(own_copy);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.error, HasSubstr("the training rows have changed"));
}

}  // namespace
}  // namespace matchstick::test
