#include "core/src/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/src/report/curves.hpp"
#include "core/src/report/pictures.hpp"
#include "core/src/report/style.hpp"
#include "core/src/support/text.hpp"

namespace matchstick::detail {
namespace {

using html::Axis;
using html::Cells;
using html::Point;
using html::whole;

constexpr Index max_listed = 10;

struct Measure {
  const char* title;
  std::optional<double> Scores::* score;

  bool is_share() const { return score == &Scores::accuracy; }
  std::string text(const Scores* scores) const {
    const std::optional<double> value = scores != nullptr ? scores->*score : std::nullopt;
    if (is_share()) return html::percent(value);
    const bool has_unit = score == &Scores::rmse || score == &Scores::mae;
    return has_unit ? html::number(value) : html::number(value, 0.1);
  }
};

/// The main one comes first.
std::array<Measure, 3> measures_of(const ReportInput& run) {
  if (run.preprocessor.task == Task::regression) {
    return {{{"RMSE", &Scores::rmse}, {"MAE", &Scores::mae}, {"R²", &Scores::r2}}};
  }
  return {{{"accuracy", &Scores::accuracy}, {"F1", &Scores::f1}, {"AUC", &Scores::auc}}};
}

/// The scores that say most about new rows.
std::pair<std::string, const Scores&> headline_of(const Summary& summary) {
  if (summary.test) return {"test", *summary.test};
  if (!summary.validation) return {"train", summary.train};
  return {summary.validation->spread ? "out-of-fold" : "validation", *summary.validation};
}

std::string count_of(Index count, const std::string& noun) {
  return whole(count) + " " + noun + (count == 1 ? "" : "s");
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
          ? "Classification into " + whole(std::ssize(preprocessor.labels)) + " classes"
      : preprocessor.task == Task::multilabel ? "Multilabel classification"
                                              : "Regression";
  task += " from " + count_of(std::ssize(preprocessor.inputs), "column");
  if (!run.summary.members.empty()) task += ", by an ensemble of " + whole(run.members.rows);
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

std::string tiles(const ReportInput& run) {
  std::string text = R"(<div class="tiles">)";
  const auto add = [&](const std::string& title, const std::string& value,
                       const std::string& note) {
    text += fmt::format("<div>{}<b>{}</b>{}</div>\n", title, value, note);
  };
  const auto [role, scores] = headline_of(run.summary);
  for (const Measure& measure : measures_of(run)) {
    if (!(scores.*measure.score)) continue;
    add(role + " " + measure.title, measure.text(&scores),
        scores.baseline ? "a constant guess: " + measure.text(scores.baseline.get()) : "");
  }
  add("training time", duration(run.summary.train_seconds),
      count_of(run.summary.epochs, "epoch") + " on " + html::escaped(run.summary.device, 40));
  return text + "</div>\n";
}

std::string scores_card(const ReportInput& run) {
  const Summary& summary = run.summary;
  std::vector<Cells> rows{{"", "rows", "loss"}};
  for (const Measure& measure : measures_of(run)) rows[0].emplace_back(measure.title);
  const auto add = [&](const std::string& title, const Scores& scores, bool is_spread = false) {
    const std::string sign = is_spread ? "± " : "";
    rows.push_back({title, is_spread ? "" : whole(scores.rows), sign + html::number(scores.loss)});
    for (const Measure& measure : measures_of(run)) {
      rows.back().push_back((scores.*measure.score ? sign : "") + measure.text(&scores));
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
    if (std::ssize(rows) > max_listed) break;
    rows.push_back({html::name(target.name), html::number(target.rmse), html::number(target.mae),
                    html::number(target.r2, 0.1)});
  }
  if (rows.size() > 1) body += "<br>" + html::table(rows);
  return html::card(
      "Scores", body,
      std::string(spread != nullptr ? "± is the standard deviation between the folds. " : "") +
          (std::ssize(scores.per_target) > max_listed ? "summary.json has the other targets." : ""),
      /*wide=*/spread != nullptr);
}

std::string speed_card(const Summary& summary) {
  const auto each = [&](Index count) {
    return duration(summary.train_seconds / static_cast<double>(std::max<Index>(count, 1)));
  };
  std::vector<Cells> rows{{"", "count", "time for each"}};
  const auto add = [&](const char* title, Index count) {
    rows.push_back({title, whole(count), each(count)});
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

/// A layer that has parameters or changes the width, and those after it that don't.
struct Stage {
  Index width = 0;  ///< 0 where stages are left out
  std::vector<std::string> layers;
};

std::string draw_stages(const std::vector<Stage>& stages) {
  constexpr double middle = 100;
  constexpr Index max_lines = 4;
  const double pitch = html::Plot::width / static_cast<double>(stages.size());
  Index widest = 1;
  for (const Stage& stage : stages) widest = std::max(widest, stage.width);
  std::string shapes;
  Point before{0, 0};  // the last bar's place and half its height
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
        x - 6, middle - half, 2 * half, x, whole(stage.width));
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
    stages[3] = {0, {whole(hidden) + " more"}};
  }
  return html::card(
      "Network", draw_stages(stages),
      count_of(parameters, "parameter") + (run.members.rows > 1 ? " in each member." : "."));
}

/// An ensemble's member or a sweep's candidate.
struct Entrant {
  Cells cells;  ///< that say which it is
  const std::optional<Scores>& validation;
  Index best_epoch;
  bool diverged;
};

/// A table of the first few, and a plot of them all. `headings` are those of their cells.
std::string entrants_card(const ReportInput& run, std::string_view title, const Cells& headings,
                          const std::vector<Entrant>& entrants, std::string note) {
  const Measure measure = measures_of(run)[0];
  const bool ranked = headings[0] == "rank";
  const double first = ranked ? 1 : 0;
  const Index count = std::ssize(entrants);
  std::vector<Cells> rows{headings};
  rows[0].insert(rows[0].end(), {"best epoch", "loss", measure.title});
  Axis scores{std::string("validation ") + measure.title,
              {},
              measure.is_share() ? Axis::Kind::shares : Axis::Kind::decay};
  std::vector<Point> points;
  Index diverged = 0;
  for (Index i = 0; i < count; ++i) {
    const Entrant& entrant = entrants[i];
    const Scores* result = entrant.validation && !entrant.diverged ? &*entrant.validation : nullptr;
    diverged += entrant.diverged ? 1 : 0;
    if (result != nullptr && i % (1 + count / 500) == 0) {
      points.push_back({first + static_cast<double>(i), (result->*measure.score).value_or(NAN)});
      scores.extent.add(points.back().y);
    }
    if (i >= max_listed) continue;
    rows.push_back(entrant.cells);
    rows.back().insert(
        rows.back().end(),
        {entrant.diverged ? "diverged" : whole(entrant.best_epoch),
         html::number(result != nullptr ? result->loss : NAN), measure.text(result)});
  }
  std::string body = html::table(rows, ranked ? "ranked" : "");
  if (points.size() > 1) {
    html::Plot plot(
        {headings[0], {first, first + static_cast<double>(count - 1)}, Axis::Kind::counts}, scores);
    plot.dots(points, "orange", count > 50 ? 2 : 4);
    body += plot.svg();
  }
  if (count > max_listed)
    note += fmt::format(" The table has the first {} of {}.", max_listed, whole(count));
  if (diverged > 0) note += " " + whole(diverged) + " diverged.";
  return html::card(title, R"(<div class="pair">)" + body + "</div>", note, true);
}

std::string members_card(const ReportInput& run) {
  std::vector<Entrant> entrants;
  entrants.reserve(run.summary.members.size());
  for (const MemberSummary& member : run.summary.members) {
    entrants.push_back(
        {{whole(std::ssize(entrants)), std::to_string(member.seed), whole(member.epochs)},
         member.validation,
         member.best_epoch,
         !member.failure.empty()});
  }
  if (entrants.empty()) return "";
  return entrants_card(run, "Members", {"member", "seed", "epochs"}, entrants,
                       "Each is scored alone, on its validation rows.");
}

std::string leaderboard_card(const ReportInput& run) {
  if (run.summary.leaderboard.empty()) return "";
  Cells headings{"rank"};
  for (const auto& [key, value] : run.summary.leaderboard[0].values)
    headings.push_back(html::name(key));
  std::vector<Entrant> entrants;
  for (const CandidateSummary& candidate : run.summary.leaderboard) {
    Cells cells{whole(std::ssize(entrants) + 1)};
    for (const auto& [key, value] : candidate.values) {
      // A value that was drawn at random has more digits than anyone reads.
      const std::optional<double> number = value.size() > 8 ? number_in(value) : std::nullopt;
      cells.push_back(number ? html::number(number) : html::name(value));
    }
    entrants.push_back(
        {cells, candidate.validation, candidate.best_epoch, !candidate.failure.empty()});
  }
  return entrants_card(run, "Leaderboard", headings, entrants,
                       "Scores are on the validation rows. The rest of this page is the winner's.");
}

}  // namespace

std::string report_html(const ReportInput& run) {
  std::string page = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{} · Matchstick</title>\n<style>{}</style>\n{}{}<main>\n",
      html::escaped(target_name(run.preprocessor, 0), 80), html::style_sheet, heading(run),
      tiles(run));
  page += leaderboard_card(run) + members_card(run) + curves::cards(run);
  page += pictures::task_cards(run) + pictures::importance_card(run);
  page += R"(<div class="stack">)" + scores_card(run) + speed_card(run.summary) + "</div>\n" +
          network_card(run);
  return page + "<details><summary>Config</summary><pre>" + html::escaped(run.config, 20'000) +
         "</pre></details>\n</main></html>\n";
}

}  // namespace matchstick::detail
