// Ensembles and sweeps.

#include <cmath>
#include <set>

#include "core/src/config/sweep.hpp"
#include "core/src/model/model_file.hpp"
#include "core/src/preprocess/split.hpp"
#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

using testing::ElementsAre;

struct Stop : std::exception {};

/// Its folds are not all of one size.
const Problem& classes() {
  static const Problem rows(Task::classification, 203, 5, 3);
  return rows;
}

const Problem& values() {
  static const Problem rows(Task::regression, 203, 5, 2);
  return rows;
}

Config small_config(const std::string& sweep = "null") {
  return busy_config()
      .set("training.batch_size", "16")
      .set("training.epochs", "6")
      .set("training.threads", "2")
      .set("sweep", sweep);
}

Model member_of(const Model& ensemble, Index member) {
  const Folder folder;
  ensemble.save(folder / "all");
  detail::ModelData data = detail::load_model(folder / "all");
  data.members = {data.members.at(member)};
  return Model::load(folder.write("one", model_bytes(data)));
}

std::vector<double> predictions_of(const Model& model, const Problem& problem) {
  const std::vector<float> floats = model.predict(problem.inputs.view());
  return {floats.begin(), floats.end()};
}

TEST(Folds, AreEvenStratifiedAndSeeded) {
  std::vector<double> labels(103);
  std::fill_n(labels.begin(), 21, 1);
  labels[50] = 2;
  const std::vector<Index> rows = detail::all_rows(103);
  const auto folds_by = [&](Index seed) {
    return detail::Splitter(rows, labels, {}, {.split_seed = seed}).folds(5);
  };
  const std::vector<Index> folds = folds_by(0);
  EXPECT_EQ(folds[50], -1);
  for (Index k = 0; k < 5; ++k) {
    EXPECT_THAT(std::ranges::count(folds, k), testing::AnyOf(20, 21));
    EXPECT_THAT(std::count(folds.begin(), folds.begin() + 21, k), testing::AnyOf(4, 5));
  }
  EXPECT_NE(folds_by(1), folds);
}

SUITE_ON_ENGINES(Ensembles, "cpu", "layered", "fused");

TEST_P(Ensembles, AverageTheirMembersAndAreScoredOutOfFold) {
  const Folder folder;
  Trainer trainer(here(small_config()).set("training.ensemble", "4").set("output", folder / "run"),
                  classes().data(), {}, classes().data());
  const Summary summary = trainer.fit();
  ASSERT_EQ(summary.members.size(), 4);
  const Model model = Model::load(folder / "run");
  std::vector<double> mean(Index{203} * 3);
  double right = 0;
  std::set<double> losses;
  for (Index k = 0; k < 4; ++k) {
    std::ranges::transform(mean, predictions_of(member_of(model, k), classes()), mean.begin(),
                           [](double sum, double one) { return sum + one / 4; });
    const Scores fold = summary.members[k].validation.value_or(Scores());
    right += fold.accuracy.value_or(0) * static_cast<double>(fold.rows);
    losses.insert(fold.loss);
    EXPECT_THAT(folder.read("run/history.jsonl"),
                HasSubstr(R"({"member":)" + std::to_string(k) + R"(,"epoch":1,)"));
  }
  EXPECT_EQ(losses.size(), 4);
  EXPECT_TRUE(close(predictions_of(model, classes()), mean, 0, 1e-6));
  EXPECT_EQ(predictions_of(trainer.model(), classes()), predictions_of(model, classes()));
  double loss = 0;
  Stream host;
  const std::vector<double> truth = download(host, classes().targets.view());
  for (Index row = 0; row < 203; ++row)
    loss -= std::log(mean[3 * row + std::lround(truth[row])]) / 203;
  EXPECT_NEAR(summary.test.value_or(Scores()).loss, loss, 1e-5);

  const Scores pooled = summary.validation.value_or(Scores());
  EXPECT_EQ(pooled.rows, 203);
  EXPECT_NEAR(pooled.accuracy.value_or(0), right / 203, 1e-12);
  EXPECT_GT(pooled.accuracy, 0.8);
  ASSERT_TRUE(pooled.spread);
  EXPECT_GT(pooled.spread->loss, 0);
  EXPECT_LT(pooled.spread->loss, *losses.rbegin() - *losses.begin());
}

// Under the rules of version 1 a fold is adjacent rows, so a member can be trained alone on the
// rest.
TEST_P(Ensembles, AMemberIsWhatItsSeedGivesAloneOnItsFold) {
  const Config config = here(small_config())
                            .set("data.preprocess", "none")
                            .set("data.split", "ordered")
                            .set("data.rules", "1");
  Trainer ensemble(Config(config).set("training.ensemble", "2"), values().data());
  ensemble.fit();
  const auto part = [](Index first, Index count) {
    return Data{values().inputs.view().slice_rows(first, count),
                values().targets.view().slice_rows(first, count)};
  };
  const std::array halves{part(0, 102), part(102, 101)};
  for (Index k = 0; k < 2; ++k) {
    Trainer alone(Config(config).set("training.seed", std::to_string(k)), halves[1 - k], halves[k]);
    alone.fit();
    EXPECT_TRUE(
        close(weights_of(member_of(ensemble.model(), k)), weights_of(alone.model()), 1e-4, 1e-5));
  }
}

TEST(EnsembleRules, GivenValidationRowsOrNoneThereAreNoFolds) {
  const Config config =
      small_config().set("training.ensemble", "3").set("training.patience", "null");
  const Problem other(Task::regression, 31, 5, 2);
  const Scores given =
      Trainer(config, values().data(), other.data()).fit().validation.value_or(Scores());
  EXPECT_EQ(given.rows, 31);
  EXPECT_FALSE(given.spread);
  EXPECT_FALSE(
      Trainer(Config(config).set("data.validation", "0"), values().data()).fit().validation);
  EXPECT_REJECTS(Trainer(Config(config).set("training.ensemble", "32"), other.data()),
                 "31 rows are too few for 32 folds");
  Trainer trainer(config, values().data());
  EXPECT_REJECTS(trainer.model(), "until fit");
  EXPECT_REJECTS(
      trainer.step(other.inputs.view().slice_rows(0, 2), other.targets.view().slice_rows(0, 2)),
      "is for one network");
}

SUITE_ON_ENGINES(SweepsOnThreads, "cpu", "layered", "fused");

constexpr const char* every_free_key =
    R"({"optimizer.learning_rate": [0.01, 0.03], "optimizer.weight_decay": [0, 0.3],
  "model.layers[2].rate": [0.05, 0.3], "loss.delta": [0.3, 2], "training.seed": [1, 2, 3], "model.layers[0].units": [24, 70]})";

TEST_P(SweepsOnThreads, EachCandidateScoresAsItDoesAlone) {
  const Config config =
      here(small_config(every_free_key)).set("loss", "huber").set("training.epochs", "2");
  Trainer trainer = Trainer::sweep(config, values().data());
  std::set<Index> heard;
  trainer.on_epoch([&](const EpochReport& report) { heard.insert(report.candidate.value_or(-1)); });
  const Summary summary = trainer.fit();
  ASSERT_EQ(summary.leaderboard.size(), 96);
  EXPECT_EQ(heard.size(), 96);
  std::vector<double> errors;
  for (const CandidateSummary& candidate : summary.leaderboard) {
    const Scores scores = candidate.validation.value_or(Scores());
    errors.push_back(scores.rmse.value_or(0));
    if (errors.size() % 5 != 1) continue;
    Trainer alone(detail::config_of(candidate, config), values().data());
    EXPECT_NEAR(alone.fit().validation.value_or(Scores()).loss, scores.loss,
                (GetParam() == "fused" ? 2e-3 : 1e-5) * scores.loss);
    if (errors.size() == 1) {
      EXPECT_EQ(trainer.config().json(), alone.config().json());
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(errors));
  EXPECT_EQ(std::set(errors.begin(), errors.end()).size(), 96);
  EXPECT_NEAR(summary.validation.value_or(Scores()).rmse.value_or(0), errors[0], 1e-6);
}

TEST_P(SweepsOnThreads, ACandidateThatDivergesIsMarkedAndHarmsNoOther) {
  const Folder folder;
  const auto leaderboard = [&](const std::string& rates) {
    const Config config = here(small_config(R"({"optimizer.learning_rate": )" + rates + "}"))
                              .set("optimizer", "sgd")
                              .set("output", folder / "run");
    return Trainer::sweep(config, values().data()).fit(ExistingRun::overwrite).leaderboard;
  };
  const double clean = leaderboard("[0.0001, 0.05]")[0].validation.value_or(Scores()).loss;
  const std::vector<CandidateSummary> mixed = leaderboard("[1e9, 0.05]");
  EXPECT_EQ(mixed[0].validation.value_or(Scores()).loss, clean);
  EXPECT_THAT(mixed[1].failure, HasSubstr("diverged in epoch 1"));
  EXPECT_THAT(
      folder.read("run/leaderboard.csv"),
      testing::MatchesRegex("rank,candidate,optimizer.learning_rate,validation_rmse,validation_"
                            "loss,best_epoch,status\n"
                            "1,1,0.05,[0-9.]+,[0-9.]+,[0-9],ok\n2,0,1000000000.0,,,,diverged\n"));
  EXPECT_THAT([&] { leaderboard("[1e9, 1e10]"); },
              testing::ThrowsMessage<Error>(HasSubstr("every candidate diverged")));
}

TEST_P(SweepsOnThreads, InterruptionsChangeNoBit) {
  const Folder folder;
  const Config config = here(small_config(R"({"optimizer.learning_rate": [0.01, 0.3, 0.03]})"))
                            .set("training.ensemble", "3")
                            .set("training.patience", "2");
  const auto sweep_in = [&](const char* output) {
    return Trainer::sweep(Config(config).set("output", folder / output), classes().data());
  };
  sweep_in("whole").fit();
  int interruptions = 0;
  for (bool ended = false; !ended && interruptions < 100;) {
    Trainer trainer = sweep_in("broken");
    int calls = GetParam() == "cpu" ? 71 : 4;
    trainer.on_progress([&](double) {
      if (--calls == 0) throw Stop();
    });
    try {
      trainer.fit(ExistingRun::resume);
      ended = true;
    } catch (const Stop&) {
      ++interruptions;
    }
  }
  EXPECT_GE(interruptions, 2);
  for (const std::string name :
       {"model.safetensors", "history.jsonl", "leaderboard.csv", "config.json"}) {
    EXPECT_TRUE(folder.read("whole/" + name) == folder.read("broken/" + name)) << name;
  }
  const std::string summary = folder.read("broken/summary.json");
  Trainer again = sweep_in("broken");
  again.on_epoch([](const EpochReport&) { ADD_FAILURE(); });
  EXPECT_EQ(again.fit(ExistingRun::resume).json(), summary);
  EXPECT_REJECTS(Trainer::sweep(Config(config)
                                    .set("sweep.optimizer.learning_rate", "[0.01, 0.2]")
                                    .set("output", folder / "broken"),
                                classes().data())
                     .fit(ExistingRun::resume),
                 "the sweep's candidates");
}

TEST(SweepRules, TrialsAreSeededAndWithinTheirRanges) {
  Config config = small_config(
      R"({"optimizer.learning_rate": {"log_uniform": [1e-5, 0.1]}, "optimizer.weight_decay": {"uniform": [0, 1]},
    "model.layers[0].units": {"uniform": [2, 4]}, "model.layers[1]": ["relu", "tanh"], "trials": 200})");
  const std::vector<CandidateSummary> trials = detail::candidates_of(config);
  ASSERT_EQ(trials.size(), 200);
  int small_rates = 0;
  std::array<std::set<std::string>, 4> seen;
  for (const CandidateSummary& trial : trials) {
    const double rate = std::stod(trial.values[0].second);
    EXPECT_TRUE(rate >= 1e-5 && rate <= 0.1);
    small_rates += rate < 1e-3 ? 1 : 0;
    for (std::size_t i = 0; i < seen.size(); ++i) seen[i].insert(trial.values[i].second);
  }
  EXPECT_NEAR(small_rates, 100, 25);
  EXPECT_GT(seen[1].size(), 190);
  EXPECT_THAT(seen[2], ElementsAre("2", "3", "4"));
  EXPECT_THAT(seen[3], ElementsAre("relu", "tanh"));
  EXPECT_EQ(detail::candidates_of(config)[7].values, trials[7].values);
  EXPECT_NE(detail::candidates_of(config.set("sweep.seed", "1"))[7].values, trials[7].values);
}

TEST(SweepRules, ARangeThatStartsAtARefusedValueLeavesTheOthersReal) {
  const Config config =
      small_config(
          R"({"optimizer.weight_decay": {"uniform": [0, 1]}, "loss.delta": {"uniform": [0, 2]}, "trials": 1})")
          .set("loss", "huber");
  EXPECT_THAT(detail::candidates_of(config)[0].values,
              testing::Each(testing::Pair(testing::_, HasSubstr("."))));
}

TEST(SweepRules, AStoppedOneMarksWhatIsUnfinishedAndPrefersWhatIsNot) {
  const Folder folder;
  const Config config = small_config(R"({"optimizer.learning_rate": [0.00001, 0.03, 0.02]})")
                            .set("training.device", "cpu")
                            .set("training.threads", "1")
                            .set("output", folder / "run");
  Trainer trainer = Trainer::sweep(config, values().data());
  trainer.on_epoch([&](const EpochReport& report) {
    if (report.candidate == 1 && report.epoch == 3) trainer.stop();
  });
  EXPECT_EQ(trainer.fit().leaderboard[0].number, 0);
  EXPECT_THAT(folder.read("run/leaderboard.csv"),
              testing::ContainsRegex(",ok\n2,1,.*,unfinished\n3,2,0.02,,,,unfinished"));
  EXPECT_NE(Trainer::sweep(config, values().data()).fit(ExistingRun::resume).leaderboard[0].number,
            0);
  EXPECT_REJECTS(Trainer(config, values().data()).fit(ExistingRun::resume), "that run was a sweep");
}

TEST(SweepRules, BlocksAndDataKeysCanBeSweptToo) {
  const Config config = small_config(
      R"({"optimizer.learning_rate": [0.02], "optimizer": ["sgd", "adam"], "data.preprocess": ["auto", "none"], "loss": ["mse", "mae"]})");
  for (const CandidateSummary& candidate :
       Trainer::sweep(config, values().data()).fit().leaderboard) {
    const Config own = detail::config_of(candidate, config);
    EXPECT_THAT(own.json(), HasSubstr("0.02"));
    EXPECT_NEAR(Trainer(own, values().data()).fit().validation.value_or(Scores()).loss,
                candidate.validation.value_or(Scores()).loss, 5e-3);
  }
}

TEST(SweepRules, MistakesAreNamedBeforeAnyTraining) {
  const auto sweep = [](const char* block) {
    return Trainer::sweep(small_config(block), values().data());
  };
  EXPECT_REJECTS(sweep("null"), "sweep: has no key to try");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rat": [1]})"), "did you mean");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rate": [1, -1]})"),
                 "candidate 1 (optimizer.learning_rate=-1)");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rate": []})"), "is an empty list");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rate": 3})"), "must be a list of values");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rate": {"uniform": [0, 1]}})"),
                 "sweep.trials: is missing");
  EXPECT_REJECTS(sweep(R"({"optimizer.learning_rate": {"log_uniform": [0, 1]}})"),
                 "log_uniform[0]");
  EXPECT_REJECTS(sweep(R"({"output": ["a", "b"]})"), "can't be swept");
  EXPECT_REJECTS(sweep(R"({"data.validation": [0], "training.patience": [null]})"),
                 "there are none");
  EXPECT_THAT(sweep(R"({"data.split_seed": [0, 1]})").notes(),
              testing::Contains(HasSubstr("not all validated on the same rows")));
}

}  // namespace
}  // namespace matchstick::test
