// Every config, example program and piece of the README that users are invited to run.

#include <cmath>
#include <regex>

#include "core/src/support/files.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

/// The code blocks of one language in a Markdown file.
std::vector<std::string> blocks_in(const std::string& file, const std::string& language) {
  const std::string text = detail::read_file(file);
  const std::string fence = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (std::size_t at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
    at += fence.size();
    blocks.push_back(text.substr(at, text.find("```", at) - at));
  }
  return blocks;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

SUITE_ON_DEVICES(Examples);

Scores test_scores(const std::string& name, const std::string& device) {
  Trainer trainer(Config::load("configs/" + name + ".json", {"training.device=" + device}));
  return trainer.fit().test.value_or(Scores());
}

TEST_P(Examples, SmallConfigsLearn) {
  EXPECT_GT(test_scores("digits", GetParam()).accuracy, 0.95);
  EXPECT_GT(test_scores("digits-custom-error", GetParam()).accuracy, 0.95);
  EXPECT_GT(test_scores("diabetes", GetParam()).r2, 0.4);
  EXPECT_GT(test_scores("digits-ensemble", GetParam()).accuracy, 0.95);
  const Config sweep =
      Config::load("configs/diabetes-sweep.json").set("training.device", GetParam());
  EXPECT_GT(Trainer::sweep(sweep).fit().test.value_or(Scores()).r2, 0.4);
  const std::filesystem::directory_iterator configs("configs");
  EXPECT_EQ(std::ranges::distance(configs), 7 + 1)
      << "beside the schema, a new config needs a test";
}

TEST_P(Examples, TheGuidesSmallPhotographReaches30Decibels) {
  const Folder folder;
  const std::string on_device =
      fmt::format(R"(matchstick() {{ command matchstick "$@" --device {}; }}; )", GetParam());
  const std::string out =
      run(folder, on_device + blocks_in("docs/guides/fit-a-photograph.md", "sh").at(0)).out;
  std::smatch found;
  ASSERT_TRUE(std::regex_search(out, found, std::regex(R"(train: .* rmse (\S+))"))) << out;
  EXPECT_GT(20 * std::log10(255 / std::stod(found[1])), 30);
  EXPECT_THAT(folder.read("colours.npy"), HasSubstr("'shape': (4096, 3)"));
}

TEST_P(Examples, FashionMnistReaches89Percent) {
  const Scores scores = test_scores("fashion-mnist", GetParam());
  EXPECT_EQ(scores.rows, 10'000);
  EXPECT_GE(scores.accuracy, 0.89);
}

TEST(ExamplePrograms, Run) {
  const Folder folder;
  EXPECT_THAT(run(folder, "example_embed").out, HasSubstr("the chance of a 1 is 0.9"));
  EXPECT_EQ(run(folder, "example_custom_layer").out, "gradients pass; 10 becomes 30\n");
  EXPECT_EQ(run(folder, "example_from_memory").out, "12 by 16 has a diagonal of 20\n");
}

TEST(ExamplePrograms, ALossOfOnesOwnFindsItsMinimum) {
  // 3 x^3 = (4 - x)^3 at x = 1.638.
  EXPECT_EQ(run(Folder(), "example_custom_loss").out,
            "gradients pass; the fits are 1.64 and 1.64\n");
}

TEST(ExamplePrograms, TheSurrogatesGradientsSolveTheInverseProblem) {
  const std::string out = run(Folder(), "example_surrogate 500").out;
  std::smatch found;
  ASSERT_TRUE(std::regex_search(out, found, std::regex(R"(at (\S+) m after (\S+) s\n$)"))) << out;
  EXPECT_NEAR(std::stod(found[1]), 30, 1);
  EXPECT_NEAR(std::stod(found[2]), 3, 0.1);
}

using GpuExamples = OnGpu;

TEST_F(GpuExamples, StepOnTheCallersBuffersLearns) {
  const Outcome outcome = run(Folder(), "example_device_step");
  EXPECT_EQ(outcome.out, "0.5 times 0.8, plus 1, is 1.4\n") << outcome.error;
}

TEST(ExamplePrograms, OneThatLinksTheCpuLibraryNeedsNoCuda) {
  const std::string libraries = run(Folder(), "ldd \"$(command -v example_custom_layer)\"").out;
  EXPECT_THAT(libraries, HasSubstr("libutf8proc"));
  EXPECT_THAT(libraries, testing::Not(HasSubstr("libcu")));
}

TEST(Readme, ItsCommandsRun) {
  const Folder folder;
  int commands = 0;
  for (const std::string& block : blocks_in("README.md", "sh")) {
    const std::regex command("build/bin/(matchstick .*)");
    for (auto match = std::sregex_iterator(block.begin(), block.end(), command);
         match != std::sregex_iterator(); ++match, ++commands) {
      const Outcome outcome = run(folder, (*match)[1]);
      EXPECT_EQ(outcome.status, 0) << (*match)[1] << '\n' << outcome.error;
    }
  }
  EXPECT_GE(commands, 4);
}

/// Runs all the shell blocks of a page as one script.
Outcome run_commands(const Folder& folder, const std::string& page,
                     const std::string& prelude = "") {
  std::string script = "set -e\n" + prelude;
  for (const std::string& block : blocks_in(page, "sh")) script += block;
  Outcome outcome = run(folder, script);
  EXPECT_EQ(outcome.status, 0) << page << '\n' << outcome.error;
  return outcome;
}

TEST(Docs, TheColumnExamplesRun) {
  const Folder folder;
  EXPECT_THAT(run_commands(folder, "docs/columns.md").error, HasSubstr("groups: 3 of island"));
}

TEST(Docs, ThePredictionExamplesRun) {
  const Folder folder;
  const std::string out = run_commands(folder, "docs/predictions.md").out;
  EXPECT_THAT(out, HasSubstr("\nthreshold: 0."));
  EXPECT_THAT(out, HasSubstr("body_mass_g,body_mass_g_low,body_mass_g_high\n"));
  EXPECT_THAT(out, HasSubstr("row,output,prediction,base,species,"));
}

TEST(Docs, TheCommandAndResumeExamplesRun) {
  const Folder folder;
  EXPECT_THAT(run_commands(folder, "docs/command.md").out, HasSubstr("passed in float64"));
  EXPECT_THAT(folder.read("predictions.npy"), HasSubstr("'shape': (88, 1)"));
  EXPECT_THAT(run_commands(folder, "docs/guarantees.md").out, HasSubstr("trained 8 epochs"));
}

TEST(Guides, ATableBecomesADeployedModel) {
  const Folder folder;
  const std::string page = "docs/guides/table-to-model.md";
  folder.write("main.cpp", blocks_in(page, "cpp").at(0));
  const std::string few_epochs = R"(matchstick() {
    if [ $1 = train ]; then set -- "$@" --set training.epochs=10; fi
    command matchstick "$@"
  }
  )";
  EXPECT_THAT(run_commands(folder, page, few_epochs).out, testing::EndsWith("\nGentoo\n"));
  EXPECT_THAT(folder.read("predictions.csv"), testing::StartsWith("species_actual,species,p_"));
}

TEST(Guides, AFunctionIsFittedAsCloselyAsPromised) {
  const Folder folder;
  const std::string page = "docs/guides/fit-a-function.md";
  folder.write("wave.json", blocks_in(page, "json").at(0));
  const std::string out = run_commands(folder, page).out;
  std::smatch found;
  ASSERT_TRUE(std::regex_search(out, found, std::regex(R"(\ntest: .* rmse (\S+)[^]*\nz\n(\S+))")));
  EXPECT_NEAR(std::stod(found[1]), 0.015, 0.008);  // Each awk draws other samples.
  EXPECT_NEAR(std::stod(found[2]), 0.997, 0.05);
}

TEST(Docs, TheEnsemblesAndSweepsRun) {
  const Folder folder;
  const Outcome outcome = run(folder, "set -e\n" + blocks_in("docs/ensembles.md", "sh").at(0));
  EXPECT_EQ(outcome.status, 0) << outcome.error;
  EXPECT_THAT(outcome.out,
              testing::AllOf(HasSubstr("spread between folds"), HasSubstr("trained 2 candidates")));
}

TEST(Docs, TheWalkThroughRuns) {
  const Folder folder;
  const std::vector<std::string> blocks = blocks_in("docs/tables.md", "sh");
  ASSERT_GE(blocks.size(), 3);
  for (const std::string& block : blocks) {
    const Outcome outcome = run(folder, "set -e\n" + block);
    EXPECT_EQ(outcome.status, 0) << block << outcome.error;
  }
  EXPECT_THAT(folder.read("runs/penguins/summary.json"),
              testing::ContainsRegex(R"("validation": \{[^}a]*"accuracy": (1|0.9[5-9]))"));
  EXPECT_THAT(run(folder, "example_threads").out,
              testing::MatchesRegex("the chance of Chinstrap is 0.9[0-9]*\nAdelie\nGentoo\n"));
}

TEST(Docs, TheExportedPenguinsRunAndAgree) {
  if (onnx_python().empty()) GTEST_SKIP() << "this build has no ONNX Runtime";
  const Folder folder;
  const auto first = [](const char* language) {
    return blocks_in("docs/export.md", language).at(0);
  };
  folder.write("main.cpp", first("cpp"));
  folder.write("main.py", first("python"));
  run(folder, "matchstick train data/penguins.csv --target species --set training.epochs=5");
  const Outcome header = run(folder, first("sh") + "c++ -std=c++17 main.cpp && ./a.out");
  EXPECT_THAT(header.out, testing::StartsWith("Adelie 0.")) << header.error;
  EXPECT_EQ(run(folder, "'" + onnx_python() + "' main.py").out, header.out);
}

TEST(Docs, TheirCodeComesFromTheExamplePrograms) {
  std::string examples;
  for (const auto& file : std::filesystem::directory_iterator("apps/examples")) {
    examples += without_spaces(detail::read_file(file));
  }
  for (const char* page : {"README.md", "docs/api.md", "docs/operations.md",
                           "docs/guides/train-in-cpp.md", "docs/guides/surrogate.md"}) {
    const std::vector<std::string> blocks = blocks_in(page, "cpp");
    EXPECT_FALSE(blocks.empty()) << page;
    for (const std::string& block : blocks) {
      EXPECT_NE(examples.find(without_spaces(block)), std::string::npos) << page << ":\n" << block;
    }
  }
}

}  // namespace
}  // namespace matchstick::test
