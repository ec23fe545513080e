#include "core/src/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/src/report/cards.hpp"
#include "core/src/report/style.hpp"
#include "core/src/support/text.hpp"

namespace matchstick::detail {
namespace {

/// Returns the scores that say most about new rows, and the name of their data set.
std::pair<std::string, const Scores&> headline_of(const Summary& summary) {
  if (summary.test) return {"test", *summary.test};
  if (!summary.validation) return {"train", summary.train};
  return {summary.validation->spread ? "out-of-fold" : "validation", *summary.validation};
}

std::string count_of(Index count, const std::string& noun) {
  return html::integer(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string duration(double seconds) {
  const auto [size, unit] = seconds >= 600    ? std::pair(60.0, " min")
                            : seconds >= 1    ? std::pair(1.0, " s")
                            : seconds >= 1e-3 ? std::pair(1e-3, " ms")
                                              : std::pair(1e-6, " µs");
  return html::number(seconds / size, 10 * seconds / size) + unit;
}

/// Without a header, a column's name is its position.
std::string target_name(const Preprocessor& preprocessor, std::size_t target) {
  const std::string& name = preprocessor.targets[target].name;
  return !preprocessor.has_header && number_in(name) ? "column " + name : name;
}

std::string heading(const ReportInput& run) {
  const Preprocessor& preprocessor = run.preprocessor;
  const Index targets = std::ssize(preprocessor.targets);
  std::string task =
      preprocessor.task == Task::classification
          ? "Classification into " + html::integer(std::ssize(preprocessor.labels)) + " classes"
      : preprocessor.task == Task::multilabel ? "Multilabel classification"
                                              : "Regression";
  task += " from " + count_of(std::ssize(preprocessor.inputs), "column");
  if (!run.summary.members.empty())
    task += ", by an ensemble of " + html::integer(run.networks.members());
  if (const Index candidates = std::ssize(run.summary.leaderboard); candidates > 0) {
    task += "; the best of " + count_of(candidates, "candidate");
  }
  return fmt::format(
      "<header><small>MATCHSTICK</small><h1>Predicting {}{}</h1><p>{}</p></header>\n",
      html::name(target_name(preprocessor, 0)),
      targets > 2    ? " and " + count_of(targets - 1, "other")
      : targets == 2 ? " and " + html::name(target_name(preprocessor, 1))
                     : "",
      task);
}

std::string headline_tiles(const ReportInput& run) {
  std::string text = R"(<div class="tiles">)";
  const auto add = [&](const std::string& title, const std::string& value,
                       const std::string& note) {
    text += fmt::format("<div>{}<b>{}</b>{}</div>\n", title, value, note);
  };
  const auto [role, scores] = headline_of(run.summary);
  for (const Metric& metric : metrics_of(run)) {
    const bool is_minor =
        metric.score == &Scores::average_precision || metric.score == &Scores::brier;
    if (!(scores.*metric.score) || (is_minor && metric.name != run.summary.metric)) continue;
    add(role + " " + metric.title, metric.text(&scores),
        scores.baseline ? "constant guess: " + metric.text(scores.baseline.get()) : "");
  }
  add("training time", duration(run.summary.train_seconds),
      count_of(run.summary.epochs, "epoch") + " on " + html::escaped(run.summary.device, 40));
  return text + "</div>\n";
}

std::string scores_card(const ReportInput& run) {
  const Summary& summary = run.summary;
  std::vector<html::Cells> rows{{"", "rows", "loss"}};
  for (const Metric& metric : metrics_of(run)) rows[0].emplace_back(metric.title);
  const auto add = [&](const std::string& title, const Scores& scores, bool is_spread = false) {
    const std::string sign = is_spread ? "± " : "";
    rows.push_back(
        {title, is_spread ? "" : html::integer(scores.rows), sign + html::number(scores.loss)});
    for (const Metric& metric : metrics_of(run)) {
      rows.back().push_back((scores.*metric.score ? sign : "") + metric.text(&scores));
    }
  };
  add("train", summary.train);
  const Scores* spread = summary.validation ? summary.validation->spread.get() : nullptr;
  if (summary.validation)
    add(spread != nullptr ? "out of fold" : "validation", *summary.validation);
  if (spread != nullptr) add("", *spread, true);
  if (summary.test) add("test", *summary.test);
  std::string body = html::table(rows);

  const auto [role, scores] = headline_of(summary);
  rows = {{"target, " + role, "RMSE", "MAE", "R²"}};
  for (const TargetScores& target : scores.per_target) {
    if (std::ssize(rows) > max_table_rows) break;
    rows.push_back({html::name(target.name), html::number(target.rmse), html::number(target.mae),
                    html::number(target.r2, 0.1)});
  }
  if (rows.size() > 1) body += "<br>" + html::table(rows);
  return html::card(
      "Scores", body,
      std::string(spread != nullptr ? "± is the standard deviation between the folds. " : "") +
          (std::ssize(scores.per_target) > max_table_rows ? "summary.json has the other targets."
                                                          : ""),
      /*wide=*/true);
}

std::string speed_card(const Summary& summary) {
  const auto each = [&](Index count) {
    return duration(summary.train_seconds / static_cast<double>(std::max<Index>(count, 1)));
  };
  std::vector<html::Cells> rows{{"", "count", "time for each"}};
  const auto add = [&](const char* title, Index count) {
    rows.push_back({title, html::integer(count), each(count)});
  };
  if (summary.leaderboard.empty()) {
    Index epochs = summary.members.empty() ? summary.epochs : 0;
    for (const MemberSummary& member : summary.members) epochs += member.epochs;
    add(summary.members.empty() ? "epochs" : "epochs of all members", epochs);
    add("steps", summary.steps * epochs / std::max<Index>(summary.epochs, 1));
  } else {
    add("candidates", std::ssize(summary.leaderboard));
  }
  return html::card(
      "Speed", html::table(rows),
      fmt::format("On {}, with the {} engine in {}. The times include validation "
                  "and checkpoints.",
                  html::escaped(summary.device, 40), html::escaped(summary.engine, 40),
                  html::escaped(summary.precision, 40)));
}

/// One bar of the network's diagram: a layer that has parameters or changes the width, with the
/// layers after it that do neither.
struct Stage {
  Index width = 0;  ///< This is 0 for the placeholder of stages that are left out.
  std::vector<std::string> layers;
};

std::string draw_stages(const std::vector<Stage>& stages) {
  constexpr double middle = 100;
  constexpr Index max_lines = 4;
  const double pitch = html::Plot::width / static_cast<double>(stages.size());
  Index widest = 1;
  for (const Stage& stage : stages) widest = std::max(widest, stage.width);
  std::string shapes;
  html::Point before{0, 0};  // The previous bar's position, and half its height.
  Index lines = 1;
  for (const Stage& stage : stages) {
    const double x = pitch * (static_cast<double>(&stage - stages.data()) + 0.5);
    const double half =
        3 + 73 * std::sqrt(static_cast<double>(stage.width) / static_cast<double>(widest));
    lines = std::max(lines, std::min(std::ssize(stage.layers), max_lines));
    for (Index i = 0; i < std::min(std::ssize(stage.layers), max_lines); ++i) {
      const bool cut = i == max_lines - 1 && std::ssize(stage.layers) > max_lines;
      shapes +=
          fmt::format(R"(<text class="small" x="{:.1f}" y="{}">{}</text>)", x, 2 * middle + 15 * i,
                      cut ? "…" : html::escaped(stage.layers[i], std::lround(pitch / 6.5)));
    }
    if (stage.width == 0) continue;
    if (before.x > 0) {
      shapes +=
          fmt::format(R"(<path class="area" d="M{:.1f} {:.1f}v{:.1f}L{:.1f} {:.1f}v{:.1f}"/>)",
                      before.x, middle - before.y, 2 * before.y, x, middle + half, -2 * half);
    }
    shapes += fmt::format(
        R"(<rect class="layer" x="{:.1f}" y="{:.1f}" width="12" height="{:.1f}" rx="3"/>)"
        R"(<text class="title" x="{:.1f}" y="14">{}</text>)",
        x - 6, middle - half, 2 * half, x, html::integer(stage.width));
    before = {x, half};
  }
  return fmt::format(
      R"(<svg class="blue" viewBox="0 0 {} {}" role="img" aria-label="layers">{}</svg>)",
      html::Plot::width, 2 * middle + 15 * lines - 8, shapes);
}

std::string network_card(const ReportInput& run) {
  const Architecture& architecture = run.architecture;
  std::vector<Stage> stages{{architecture.inputs(), {"inputs"}}};
  Index parameters = 0;
  for (const LayerSummary& layer : architecture.summaries) {
    parameters += layer.parameters;
    if (layer.parameters > 0 || layer.outputs != stages.back().width)
      stages.push_back({layer.outputs, {}});
    stages.back().layers.push_back(layer.label);
  }
  if (const Index hidden = std::ssize(stages) - 5; hidden > 1) {
    stages.erase(stages.begin() + 4, stages.end() - 2);
    stages[3] = {0, {html::integer(hidden) + " more"}};
  }
  return html::card(
      "Network", draw_stages(stages),
      count_of(parameters, "parameter") + (run.networks.members() > 1 ? " in each member." : "."));
}

}  // namespace

std::string report_html(const ReportInput& run) {
  std::string page = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{} · Matchstick</title>\n<style>{}</style>\n{}{}<main>\n",
      html::escaped(target_name(run.preprocessor, 0), 80), html::style_sheet, heading(run),
      headline_tiles(run));
  page += leaderboard_card(run) + members_card(run) + curve_cards(run);
  page += task_cards(run) + column_cards(run);
  page += scores_card(run) + speed_card(run.summary) + network_card(run);
  return page + "<details><summary>Config</summary><pre>" + html::escaped(run.config, 20'000) +
         "</pre></details>\n</main></html>\n";
}

}  // namespace matchstick::detail
