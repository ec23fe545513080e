#include "core/src/model/explanation.hpp"
#include "core/src/report/budget.hpp"
#include "core/src/report/markup.hpp"
#include "tests/support/tables.hpp"

namespace matchstick::test {
namespace {

using namespace detail;
using std::to_string;
using testing::ElementsAre;
using testing::Not;

/// A run on a table, as if `members` untrained dense layers had come out of 1,000 epochs.
struct Finished {
  Finished(Stream& on, const std::string& table, std::vector<std::string> changes = {},
           Index members = 1)
      : stream(on),
        plan(plan_for(table, (changes.emplace_back(R"(model.layers=["dense"])"), changes))),
        parameters(plan.architecture, stream.device(), members) {
    for (Index k = 0; k < members; ++k) parameters.initialize(stream, k, k);
    summary.train =
        evaluator.score(stream, parameters.flat(0), *plan.sets->train, ScoreDetail::full);
  }

  /// Gives every member these weights, row by row.
  void set(std::vector<float> values) {
    NamedTensors weights = parameters.download(stream, parameters.flat(0));
    weights.at("layers.0.weight").values = std::move(values);
    for (Index k = 0; k < parameters.flat().rows; ++k) {
      parameters.upload(stream, weights, parameters.flat(k));
    }
  }

  /// Adds an epoch to the history. A member of -1 is none.
  void add_epoch(Index epoch, double loss, Index member = -1) {
    history.push_back({.member = member < 0 ? std::nullopt : std::optional(member),
                       .epoch = epoch,
                       .loss = loss / 2,
                       .validation = Scores{.loss = loss, .rmse = 2 * loss}});
  }

  ReportInput input() {
    const Networks networks{plan.architecture, plan.preprocessor, stream, evaluator,
                            parameters.flat()};
    return {summary, history, "{}", networks, average_row, *plan.sets};
  }

  std::vector<double> importances() {
    return importances_of(explain_shown_rows(input()).explanation, plan.preprocessor);
  }

  /// Checks what holds for every page.
  std::string page() {
    std::string text = report_html(input());
    EXPECT_LT(text.size(), 150'000);
    for (const char* bad : {"nan", "inf", "<script", "http"})
      EXPECT_THAT(text, Not(HasSubstr(bad)));
    return text;
  }

  Stream& stream;
  Plan plan;
  Parameters parameters;
  Evaluator evaluator{parameters, plan.preprocessor};
  std::vector<float> average_row =
      average_inputs(source_of(stream, *plan.sets->train), plan.architecture.inputs());
  Summary summary{.epochs = 1000, .best_epoch = 1};
  std::vector<EpochReport> history;
};

/// y is 3 a, and 4 more if c is "q".
std::string linear_table(int rows) {
  return table_text("a,c,b,y", rows, [](int i) {
    const int a = i % 2 * 2 - 1;
    const int q = i / 2 % 2;
    return fmt::format("{},{},{},{}", a, q == 1 ? "q" : "p", i % 7, 3 * a + 4 * q + 0.5);
  });
}

std::vector<std::string> labels_of(const html::Axis& axis) {
  const html::Scale scale(axis, 5);
  std::vector<std::string> labels;
  for (const html::Scale::Tick& tick : scale.ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(Markup, TicksAreRoundAndDistinct) {
  using enum html::Axis::Kind;
  EXPECT_THAT(labels_of({"", {-0.13, 0.52}}), ElementsAre("−0.2", "0", "0.2", "0.4", "0.6"));
  EXPECT_THAT(labels_of({"", {0.97, 1}, shares}), ElementsAre("97%", "98%", "99%", "100%"));
  EXPECT_THAT(labels_of({"", {1, 1}, shares}), testing::Contains("100%"));
  EXPECT_THAT(labels_of({"", {1, 1}, counts}), ElementsAre("1"));
  EXPECT_THAT(labels_of({"", {1, 33}, counts}), ElementsAre("1", "10", "20", "30"));
  EXPECT_THAT(labels_of({"", {0.04, 2}, decay}),
              ElementsAre("0.02", "0.05", "0.1", "0.2", "0.5", "1", "2"));
  EXPECT_THAT(labels_of({"", {1.7e9, 1.7e9 + 4}}),
              ElementsAre("1,700,000,000", "1,700,000,001", "1,700,000,002", "1,700,000,003",
                          "1,700,000,004"));
  EXPECT_THAT(labels_of({"", {1e-12, 3e-12}}),
              ElementsAre("1.0e−12", "1.5e−12", "2.0e−12", "2.5e−12", "3.0e−12"));
  for (const html::Extent extent : {html::Extent{}, {0, 0}, {14.62, 14.62}, {-1e300, 1e300}}) {
    const html::Scale scale({"", extent, decay}, 5);
    EXPECT_EQ(scale.place(scale.ticks().front().value), 0);
    EXPECT_EQ(scale.place(scale.ticks().back().value), 1);
  }
}

TEST(Markup, TextIsEscapedValidAndCutBetweenLetters) {
  EXPECT_EQ(html::escaped("<a b=\"&\">", 20), "&lt;a b=&quot;&amp;&quot;&gt;");
  EXPECT_EQ(html::escaped("a\xff\x01z\xe6", 20), "a\ufffd\ufffdz\ufffd");
  EXPECT_EQ(html::escaped("日本語", 5), "日本…");
}

SUITE_ON_DEVICES(Report);

TEST_P(Report, ShowsEachColumnsImportanceAndEffect) {
  Finished run(stream(), linear_table(3000), {"data.preprocess=standard", "data.task=regression"},
               9);
  const auto scale = static_cast<float>(run.plan.preprocessor.targets[0].scale);
  run.set({3 * scale, -2 * scale, 2 * scale, 0});
  EXPECT_TRUE(close(run.importances(), {3, 2, 0}, 1e-4, 1e-5));
  const std::string page = run.page();
  EXPECT_THAT(page, testing::ContainsRegex("Effect of [^/]*>c<.*>q<.*2.000.*>p<.*−2.000"));
  EXPECT_THAT(page, HasSubstr(R"(share of the prediction against a">)"));
  EXPECT_THAT(page, HasSubstr("with 8 of the 9 members"));
  EXPECT_THAT(page, HasSubstr("a sample of 1,000 of the 3,000 training rows"));
  run.plan.sets->train = to_device(stream(), std::move(*run.plan.sets->train));
  EXPECT_TRUE(run.page() == page);
}

TEST_P(Report, WideArraysGoInGroups) {
  const auto row = [](int i) {
    std::string text = to_string(i % 2);
    for (int column = 0; column < 784; ++column) text += column == 60 && i % 2 == 1 ? ",1" : ",0";
    return text;
  };
  Finished run(stream(), table_text(row(1), 59, row), {"data.target=0", "data.preprocess=none"});
  std::vector<float> weights(2 * 784);
  weights[784 + 60] = 9;
  run.set(weights);
  std::vector<double> importances = run.importances();
  ASSERT_EQ(importances.size(), 28);
  EXPECT_GT(std::exchange(importances[2], 0), 0.1);
  EXPECT_THAT(importances, testing::Each(testing::DoubleNear(0, 1e-6)));
  EXPECT_THAT(run.page(), HasSubstr("columns 57 to 84"));
}

TEST(ReportPage, ShortTrainingBuysFewPredictions) {
  Stream stream;
  Finished run(stream, linear_table(3000));
  run.summary.epochs = 1;
  EXPECT_EQ(predict_shown_rows(run.input()).predictions.rows(), 2048);
  EXPECT_THAT(run.page(), HasSubstr("on a sample of 400 of the 3,000 training rows"));
}

TEST(ReportPage, EachTaskGetsItsPictures) {
  Stream stream;
  const std::string table = table_text("x,y,z,<script>", 80, [](int i) {
    return fmt::format("{},{},{},{}", i % 9, i % 2, i / 2 % 2, i % 2 == 0 ? "<script>" : "是");
  });
  const auto page = [&](const std::vector<std::string>& changes) {
    return Finished(stream, table, changes).page();
  };
  EXPECT_THAT(page({"data.target=<script>"}),
              testing::AllOf(HasSubstr("<title>&lt;script&gt;"), HasSubstr("Confusion matrix"),
                             HasSubstr("是</bdi> as positive"), HasSubstr("<h2>Calibration"),
                             HasSubstr("<h2>Precision and recall")));
  EXPECT_THAT(page({R"(data.target=["y","z"])", "data.task=multilabel"}),
              HasSubstr("false alarms"));
  EXPECT_THAT(page({R"(data.target=["y","z"])", "data.task=regression"}),
              testing::AllOf(HasSubstr(">y</bdi>, on the 80"), HasSubstr(">z</bdi>, on the 80")));
  const std::string classes =
      table_text("x,y", 200, [](int i) { return fmt::format("{},c{}", i % 3, i / 2); });
  EXPECT_THAT(Finished(stream, classes, {"data.task=classification"}).page(),
              HasSubstr("Commonest mistakes"));
}

TEST(ReportPage, ALongRunIsThinnedAndKeepsItsBestEpoch) {
  Stream stream;
  Finished run(stream, linear_table(20), {"data.task=regression"});
  run.summary.epochs = 20'000;
  run.summary.best_epoch = 7'777;
  for (Index epoch = 1; epoch <= 20'000; ++epoch) run.add_epoch(epoch, epoch == 7'777 ? 1 : 2);
  const std::string page = run.page();
  EXPECT_THAT(page, HasSubstr("best epoch: 7,777"));
  html::Plot plot({"", {1, 20'000}, html::Axis::Kind::counts}, {"", {2, 4}});
  plot.dots({{{7'777, 2}}}, "", 4.5);
  const std::string svg = plot.svg();
  EXPECT_THAT(page, HasSubstr(svg.substr(svg.find("<circle"))));
}

TEST(ReportPage, EnsemblesAndSweepsAreListedBriefly) {
  Stream stream;
  Finished run(stream, linear_table(20), {"data.task=regression"}, 128);
  Summary& summary = run.summary;
  summary.epochs = 9;
  summary.validation = summary.train;
  summary.validation->spread = std::make_shared<Scores>(Scores{.rmse = 0.125});
  for (Index k = 0; k < 128; ++k) {
    const Index epochs = 3 + k % 7;
    summary.members.push_back({k, epochs, 2, summary.train, k == 1 ? "blew up" : ""});
    for (Index epoch = 1; epoch <= epochs; ++epoch) run.add_epoch(epoch, k == 1 ? 1e30 : 1, k);
  }
  for (Index i = 0; i < 1000; ++i) {
    summary.leaderboard.push_back({i, {{"<key>", "0.00123456789"}}, summary.train, 4});
    if (i >= 997) summary.leaderboard.back().failure = "it overflowed";
  }
  const std::string page = run.page();
  for (const char* text : {"out-of-fold RMSE", "± 0.1250", "first 10 of 128. 1 diverged",
                           "first 10 of 1,000. 3 diverged", "&lt;key&gt;", "<td>0.001235<td>4"}) {
    EXPECT_THAT(page, HasSubstr(text));
  }
  EXPECT_THAT(page, Not(HasSubstr("log scale")));  // which the member that diverged would bring
}

}  // namespace
}  // namespace matchstick::test
