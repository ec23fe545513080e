#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/src/report/cards.hpp"
#include "core/src/report/sampling.hpp"

namespace matchstick::detail {
namespace {

constexpr std::size_t max_listed = 16;

/// Describes the rows that a card shows, as in "the 52 test rows".
std::string rows_text(Index rows, Index all, std::string_view role) {
  return fmt::format("{} {} {} row{}",
                     rows < all ? "a sample of " + html::integer(rows) + " of the" : "the",
                     html::integer(all), role == "train" ? "training" : role, all == 1 ? "" : "s");
}

std::string rows_text(const ReportInput& run, Index rows) {
  return rows_text(rows, run.data.rows(), run.role);
}

std::string matrix_cell(Index count, Index total, bool right) {
  if (count == 0) return "<i>&nbsp;</i>";
  const double share = static_cast<double>(count) / static_cast<double>(total);
  const double depth = 0.1 + 0.9 * std::sqrt(share);
  return fmt::format(R"html(<i{} style="background:rgb(var(--{})/{:.2f})">{}</i>)html",
                     depth > 0.75 ? R"( class="dark")" : "", right ? "hit" : "miss", depth,
                     html::integer(count));
}

std::string confusion_card(const Scores& scores, std::string_view role) {
  const Index classes = std::ssize(scores.labels);
  const bool many = classes > 12;
  const Index cell = many ? 30 : std::min<Index>(340 / classes - 4, 88);
  std::vector<html::Cells> rows{{""}};
  bool rotated = false;
  for (Index actual = 0; actual < classes; ++actual) {
    const std::string& label = scores.labels[actual];
    rotated = rotated || 7 * std::ssize(label) > cell;
    rows[0].push_back(html::name(label));
    rows.push_back({html::name(label)});
    Index total = 0;
    for (const Index count : scores.confusion[actual]) total += count;
    for (Index i = 0; i < classes; ++i) {
      rows.back().push_back(matrix_cell(scores.confusion[actual][i], total, i == actual));
    }
  }
  const std::string style = fmt::format("matrix{}{}", rotated ? " turn" : "", many ? " many" : "");
  return html::card(
      "Confusion matrix",
      fmt::format(R"(<div style="--cell:{}px">{}</div>)", cell, html::table(rows, style)),
      "Rows are the actual classes and columns the predicted ones, for " +
          rows_text(scores.rows, scores.rows, role) + ". Shades show shares of a row.",
      many);
}

/// Lists the commonest mistakes, when there are too many classes for a confusion matrix.
std::string mistakes_card(const ReportInput& run, const Sample& sample) {
  constexpr std::size_t max_mistakes = 10;
  const Index classes = sample.predictions.columns();
  std::map<Index, Index> counts;
  for (Index row = 0; row < sample.predictions.rows(); ++row) {
    const auto actual = static_cast<Index>(sample.truth[row]);
    const Index chosen = sample.predictions.chosen_class(row);
    if (chosen != actual) ++counts[actual * classes + chosen];
  }
  const std::vector<std::string>& labels = run.preprocessor.labels;
  std::vector<html::Cells> rows{{"actual", "predicted", "rows"}};
  while (!counts.empty() && rows.size() <= max_mistakes) {
    const auto worst = std::max_element(counts.begin(), counts.end(),
                                        [](auto a, auto b) { return a.second < b.second; });
    rows.push_back({html::name(labels[worst->first / classes]),
                    html::name(labels[worst->first % classes]), html::integer(worst->second)});
    counts.erase(worst);
  }
  return html::card("Commonest mistakes", rows.size() > 1 ? html::table(rows, "pairs") : "None.",
                    "In " + rows_text(run, sample.predictions.rows()) + ".");
}

std::string roc_card(const ReportInput& run, const Sample& sample) {
  // For each score, from the highest down, x counts the negative rows and y the positive ones.
  std::map<double, html::Point> by_score;
  html::Point all{0, 0};
  for (Index row = 0; row < sample.predictions.rows(); ++row) {
    const double score = sample.predictions(row, 1);
    if (std::isnan(score)) continue;
    for (html::Point* tally : {&by_score[-score], &all})
      ++(sample.truth[row] == 1 ? tally->y : tally->x);
  }
  if (all.x == 0 || all.y == 0) return "";
  std::vector<html::Point> curve{{0, 0}};
  html::Point passed{0, 0};
  for (const auto& [score, tally] : by_score) {
    passed = {passed.x + tally.x, passed.y + tally.y};
    const html::Point rates{passed.x / all.x, passed.y / all.y};
    if (rates.x - curve.back().x + rates.y - curve.back().y > 0.004) curve.push_back(rates);
  }
  curve.push_back({1, 1});
  html::Plot plot({"false positive rate", {0, 1}, html::Axis::Kind::shares},
                  {"true positive rate", {0, 1}, html::Axis::Kind::shares});
  plot.line({{{0, 0}, {1, 1}}}, "guide");
  plot.line(curve, "blue");
  curve.push_back({1, 0});
  plot.line(curve, "area blue");
  return html::card(
      "ROC curve",
      html::legend_entry("blue", "model") + html::legend_entry("guide", "chance") + plot.svg(),
      "With " + html::name(run.preprocessor.labels[1]) + " as positive, on " +
          rows_text(run, sample.predictions.rows()) + ".");
}

std::string class_cards(const ReportInput& run) {
  constexpr std::size_t largest_matrix = 30;
  const std::size_t classes = run.preprocessor.labels.size();
  if (classes > largest_matrix) return mistakes_card(run, predict_sample(run));
  const Summary& summary = run.summary;
  const auto has_matrix = [](const auto& scores) { return scores && !scores->confusion.empty(); };
  std::string cards = has_matrix(summary.test) ? confusion_card(*summary.test, "test")
                      : has_matrix(summary.validation)
                          ? confusion_card(*summary.validation, "validation")
                      : has_matrix(&summary.train) ? confusion_card(summary.train, "train")
                                                   : "";
  return classes == 2 ? cards + roc_card(run, predict_sample(run)) : cards;
}

std::string truncation_note(Index shown, Index all, std::string_view things) {
  return shown < all
             ? fmt::format(" The first {} of {} {} are shown.", shown, html::integer(all), things)
             : "";
}

std::string labels_card(const ReportInput& run, const Sample& sample) {
  const Predictions& predictions = sample.predictions;
  const Index labels = predictions.columns();
  const Index shown = std::min<Index>(labels, max_listed);
  std::vector<html::Cells> rows{{"label", "found", "missed", "false alarms"}};
  for (Index label = 0; label < shown; ++label) {
    Index counts[2][2] = {};
    for (Index row = 0; row < predictions.rows(); ++row) {
      ++counts[sample.truth[row * labels + label] == 1][predictions.is_on(row, label)];
    }
    rows.push_back({html::name(run.preprocessor.targets[label].name), html::integer(counts[1][1]),
                    html::integer(counts[1][0]), html::integer(counts[0][1])});
  }
  return html::card(
      "Labels", html::table(rows),
      "In " + rows_text(run, predictions.rows()) + "." + truncation_note(shown, labels, "labels"));
}

std::string scatter_cards(const ReportInput& run, const Sample& sample) {
  const Predictions& predictions = sample.predictions;
  const Index targets = std::ssize(run.preprocessor.targets);
  const Index shown = std::min<Index>(targets, 4);
  const Index count = std::min<Index>(predictions.rows(), shown > 2 ? 500 : 1000);
  std::string cards;
  for (Index target = 0; target < shown; ++target) {
    std::vector<html::Point> points;
    html::Extent extent;
    for (Index i = 0; i < count; ++i) {
      const Index row = i * predictions.rows() / count;
      points.push_back({sample.truth[row * targets + target], predictions.estimate(row, target)});
      extent.add(points.back().x);
      extent.add(points.back().y);
    }
    html::Plot plot({"actual", extent}, {"predicted", extent}, 340);
    plot.dots(points, "blue faint", count > 200 ? 2.2 : 3.2);
    plot.line({{{extent.low, extent.low}, {extent.high, extent.high}}}, "guide");
    cards +=
        html::card("Predicted against actual", plot.svg(),
                   "The target " + html::name(run.preprocessor.targets[target].name) + ", on " +
                       rows_text(run, count) + ". The dashed line is a perfect prediction." +
                       truncation_note(shown, targets, "targets"));
  }
  return cards;
}

std::string group_name(const Preprocessor& preprocessor, const Importance::Group& group) {
  const std::string& first = preprocessor.inputs[group.first].name;
  const std::string& last = preprocessor.inputs[group.first + group.count - 1].name;
  const std::string noun = preprocessor.has_header ? "" : group.count > 1 ? "columns " : "column ";
  return html::name(noun + (group.count > 1 ? first + " to " + last : first));
}

std::string importance_note(const ReportInput& run, const Importance& importance) {
  const bool several = run.preprocessor.targets.size() > 1;
  const Index groups = std::ssize(importance.groups);
  Index size = 1;
  for (const Importance::Group& group : importance.groups) size = std::max(size, group.count);
  std::string note = fmt::format(
      "How far {} when {} shuffled, on {}",
      run.preprocessor.task != Task::regression ? "the mean probability of the right answer falls"
      : several                                 ? "the RMSE of the scaled targets rises"
                                                : "the RMSE rises",
      size > 1 ? html::integer(size) + " neighbouring columns are" : "a column is",
      rows_text(run, importance.rows));
  if (importance.shuffles > 1)
    note += fmt::format(", averaged over {} shuffles", importance.shuffles);
  if (importance.members < run.members.rows) {
    note += fmt::format(", with {} of the {} members", importance.members, run.members.rows);
  }
  return note + "." + truncation_note(max_listed, groups, size > 1 ? "groups" : "columns");
}

}  // namespace

std::string task_cards(const ReportInput& run) {
  if (run.preprocessor.task == Task::classification) return class_cards(run);
  return (run.preprocessor.task == Task::regression ? scatter_cards : labels_card)(
      run, predict_sample(run));
}

std::string importance_card(const ReportInput& run) {
  constexpr std::string_view title = "Importance of the columns";
  const Importance importance = measure_importance(run);
  if (importance.groups.empty()) {
    return html::card(title, "",
                      "Not measured: the rows are too few, or it would cost too much beside so "
                      "short a training.");
  }
  const auto shown =
      std::span(importance.groups).first(std::min(importance.groups.size(), max_listed));
  const bool regression = run.preprocessor.task == Task::regression;
  html::Extent extent{0, regression ? 0 : 0.01};
  for (const Importance::Group& group : shown) extent.add(group.error_increase);
  std::vector<html::Cells> rows{{}};
  for (const Importance::Group& group : shown) {
    const double length =
        extent.high > 0 ? std::clamp(group.error_increase / extent.high, 0.0, 1.0) : 0;
    rows.push_back(
        {group_name(run.preprocessor, group),
         fmt::format(R"(<svg><rect width="{:.1f}%" height="14" rx="2"/></svg>)", 100 * length),
         regression ? html::number(group.error_increase, extent.high)
                    : html::percent(group.error_increase)});
  }
  return html::card(title, html::table(rows, "bars"), importance_note(run, importance));
}

}  // namespace matchstick::detail
