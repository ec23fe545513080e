#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/src/report/cards.hpp"

namespace matchstick::detail {
namespace {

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
std::string mistakes_card(const ReportInput& run, const ShownRows& sample) {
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
                    "In " + sample.text() + ".");
}

std::string class_card(const ReportInput& run, const ShownRows& sample) {
  constexpr std::size_t largest_matrix = 30;
  const std::size_t classes = run.preprocessor.labels.size();
  if (classes > largest_matrix) return mistakes_card(run, sample);
  const Summary& summary = run.summary;
  const auto has_matrix = [](const auto& scores) { return scores && !scores->confusion.empty(); };
  return has_matrix(summary.test) ? confusion_card(*summary.test, "test")
         : has_matrix(summary.validation)
             ? confusion_card(*summary.validation,
                              summary.validation->spread ? "out-of-fold" : "validation")
         : has_matrix(&summary.train) ? confusion_card(summary.train, "training")
                                      : "";
}

std::string labels_card(const ReportInput& run, const ShownRows& sample) {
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
  return html::card("Labels", html::table(rows),
                    "In " + sample.text() + "." + truncation_note(shown, labels, "labels"));
}

std::string scatter_cards(const ReportInput& run, const ShownRows& sample) {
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
                       sample.text(count) + ". The dashed line is a perfect prediction." +
                       truncation_note(shown, targets, "targets"));
  }
  return cards;
}

}  // namespace

std::string truncation_note(Index shown, Index all, std::string_view things) {
  return shown < all
             ? fmt::format(" The first {} of {} {} are shown.", shown, html::integer(all), things)
             : "";
}

std::string task_cards(const ReportInput& run) {
  const Task task = run.preprocessor.task;
  const ShownRows shown = predict_shown_rows(run);
  if (task == Task::regression) return scatter_cards(run, shown);
  return (task == Task::multilabel ? labels_card : class_card)(run, shown) +
         probability_cards(run, shown);
}

}  // namespace matchstick::detail
