// The command as two MPI ranks on this machine.

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

constexpr const char* config = R"({
  "data": {"train": "data/penguins.csv", "target": "species"},
  "model": {"layers": [{"type": "dense", "units": 16}, "relu", {"type": "dropout", "rate": 0.2}, "dense"]},
  "training": {"epochs": 5, "batch_size": 32, "ensemble": 3, "threads": 2},
  "sweep": {"optimizer.learning_rate": [0.003, 0.01, 0.03], "model.layers[0].units": [8, 16]}
})";

// Open MPI doesn't free all that it allocates.
constexpr const char* mpirun =
    "ASAN_OPTIONS=detect_leaks=0 timeout 120 mpirun --allow-run-as-root --oversubscribe --mca pml "
    "ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo ";

class Ranks : public OnDevices {
 protected:
  Ranks() { folder.write("config.json", config); }

  static std::string command(const std::string& name, const std::string& rest) {
    return "matchstick " + name + " config.json --device " + GetParam() + " " + rest;
  }

  void expect_same_files(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      EXPECT_TRUE(folder.read("one/" + name) == folder.read("two/" + name)) << name;
    }
  }

  Folder folder;
};
INSTANTIATE_TEST_SUITE_P(, Ranks, testing::Values("cpu", "cuda"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(Ranks, WriteWhatOneProcessWrites) {
  for (const std::string name : {"train", "sweep"}) {
    const Outcome one = run(folder, command(name, "--output one --overwrite"));
    const Outcome two = run(folder, mpirun + ("-n 2 " + command(name, "--output two --overwrite")));
    ASSERT_EQ(two.status, 0) << two.error;
    EXPECT_EQ(std::ranges::count(two.out, '\n'), std::ranges::count(one.out, '\n'));
    expect_same_files({"model.safetensors", "history.jsonl", "config.json"});
  }
  expect_same_files({"leaderboard.csv"});
}

TEST_P(Ranks, OneThatDiesEndsTheJobAndResumeKeepsWhatWasFinished) {
  const std::string longer =
      R"(--set sweep='{"training.epochs": [5, 6, 7, 400], "training.ensemble": [1]}' )";
  ASSERT_EQ(run(folder, command("sweep", longer + "--output one")).status, 0);
  const std::string sweep = command("sweep", longer + "--output two");
  folder.write(
      "dying.sh",
      sweep +
          " &\nuntil grep -qs ,ok two/leaderboard.csv; do sleep 0.005; done; kill -9 $!; wait $!");
  const Outcome broken = run(folder, mpirun + ("-n 1 " + sweep) + " : -n 1 sh dying.sh");
  EXPECT_THAT(broken.status, testing::Not(testing::AnyOf(0, 124))) << broken.error;
  EXPECT_THAT(folder.read("two/leaderboard.csv"), HasSubstr(",ok"));

  const Outcome resumed = run(folder, sweep + " --resume");
  ASSERT_EQ(resumed.status, 0) << resumed.error;
  EXPECT_THAT(resumed.error, HasSubstr("has a checkpoint"));
  expect_same_files({"model.safetensors", "history.jsonl", "leaderboard.csv"});
}

TEST_P(Ranks, ThatDisagreeSaySo) {
  const std::string train = "-n 1 " + command("train", "--output two");
  const Outcome outcome = run(folder, mpirun + train + " : " + train + " --set training.seed=4");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.error, testing::ContainsRegex("not that of rank 0.*training.seed"));
}

TEST(Slurm, TasksWithNoMpiLauncherEachTrainAlone) {
  const Folder folder;
  folder.write("config.json", config);
  const auto task = [](const std::string& number, const std::string& output) {
    return "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=" + number +
           " matchstick train config.json --device cpu --output " + output;
  };
  ASSERT_EQ(run(folder, "matchstick train config.json --device cpu --output alone").status, 0);
  const Outcome own = run(folder, task("1", "own"));
  ASSERT_EQ(own.status, 0) << own.error;
  EXPECT_TRUE(folder.read("own/model.safetensors") == folder.read("alone/model.safetensors"));

  // Of two tasks that are given one folder, one gets it and the other is refused.
  const Outcome shared = run(folder, "(" + task("0", "shared") + " & " + task("1", "shared") +
                                         "; second=$?; wait $!; exit $(($? + second)))");
  EXPECT_EQ(shared.status, 2) << shared.error;
  EXPECT_TRUE(folder.read("shared/model.safetensors") == folder.read("alone/model.safetensors"));
}

}  // namespace
}  // namespace matchstick::test
