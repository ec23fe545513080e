#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/src/report/cards.hpp"

namespace matchstick::detail {
namespace {

/// A probability that the model gave, and whether the thing came true.
struct Forecast {
  double probability;
  bool came_true;
  bool was_chosen;
};

html::Plot shares_plot(const char* x, const char* y) {
  return {{x, {0, 1}, html::Axis::Kind::shares}, {y, {0, 1}, html::Axis::Kind::shares}};
}

/// Lists the forecasts of the first `rows` rows of an even sample, from the highest down. Two
/// classes have one for each row, which is the second's. With `only_chosen`, more classes have one
/// too.
std::vector<Forecast> forecasts_of(const Sample& sample, Index rows, bool only_chosen) {
  const Predictions& predictions = sample.predictions;
  const bool has_classes = predictions.preprocessor().task == Task::classification;
  const Index columns = predictions.columns();
  std::vector<Forecast> forecasts;
  for (const Index row : choose_rows(predictions.rows(), rows)) {
    const Index chosen = has_classes ? predictions.chosen_class(row) : 0;
    for (Index i = 0; i < columns; ++i) {
      const bool is_left_out = has_classes && (columns == 2 ? i == 0 : only_chosen && i != chosen);
      if (is_left_out || std::isnan(predictions(row, i))) continue;
      forecasts.push_back({predictions(row, i),
                           has_classes ? sample.truth[row] == static_cast<double>(i)
                                       : sample.truth[row * columns + i] == 1,
                           has_classes ? i == chosen : predictions.is_on(row, i)});
    }
  }
  std::ranges::sort(forecasts, std::greater(), &Forecast::probability);
  return forecasts;
}

/// The false and the true forecasts among some.
struct Tally {
  double wrong = 0;
  double right = 0;

  void add(const Forecast& forecast) { ++(forecast.came_true ? right : wrong); }
  double precision() const { return right / (right + wrong); }
};

/// Lowers a threshold past one probability after another, and gives `point_of` the forecasts above
/// it. It leaves out points that are too close to see.
std::vector<html::Point> threshold_curve(std::span<const Forecast> forecasts,
                                         const std::function<html::Point(Tally)>& point_of) {
  std::vector<html::Point> curve;
  Tally passed;
  for (std::size_t i = 0; i < forecasts.size(); ++i) {
    passed.add(forecasts[i]);
    const bool is_last = i + 1 == forecasts.size();
    if (!is_last && forecasts[i + 1].probability == forecasts[i].probability) continue;
    const html::Point point = point_of(passed);
    if (is_last || curve.empty() ||
        std::abs(point.x - curve.back().x) + std::abs(point.y - curve.back().y) > 0.006) {
      curve.push_back(point);
    }
  }
  return curve;
}

std::string roc_card(std::span<const Forecast> forecasts, Tally all, const std::string& note) {
  std::vector<html::Point> curve = threshold_curve(forecasts, [&](Tally passed) {
    return html::Point{passed.wrong / all.wrong, passed.right / all.right};
  });
  curve.insert(curve.begin(), {0, 0});
  html::Plot plot = shares_plot("false positive rate", "true positive rate");
  plot.line({{{0, 0}, {1, 1}}}, "guide");
  plot.line(curve, "blue");
  curve.push_back({1, 0});
  plot.line(curve, "area blue");
  return html::card(
      "ROC curve",
      html::legend_entry("blue", "model") + html::legend_entry("guide", "chance") + plot.svg(),
      note);
}

std::string precision_card(const ReportInput& run, std::span<const Forecast> forecasts, Tally all,
                           const std::string& note) {
  const auto point_of = [&](Tally passed) {
    return html::Point{passed.right / all.right, passed.precision()};
  };
  std::vector<html::Point> curve = threshold_curve(forecasts, point_of);
  curve.insert(curve.begin(), {0, curve[0].y});
  Tally chosen;
  for (const Forecast& forecast : forecasts) {
    if (forecast.was_chosen) chosen.add(forecast);
  }
  html::Plot plot = shares_plot("recall", "precision");
  plot.line({{{0, all.precision()}, {1, all.precision()}}}, "guide");
  plot.line(curve, "blue");
  plot.dots({{point_of(chosen)}}, "orange", 4.5);
  const std::optional<double> threshold = run.preprocessor.threshold;
  return html::card(
      "Precision and recall",
      html::legend_entry("blue", "model") + html::legend_entry("guide", "chance") +
          R"(<span class="key"><span class="orange">●</span> )" +
          (threshold ? "threshold " + html::number(threshold) : "the model's choices") + "</span>" +
          plot.svg(),
      note);
}

/// Groups the forecasts by tenths of probability. A tenth with few of them joins the next.
std::string calibration_card(const ReportInput& run, std::span<const Forecast> forecasts,
                             std::string note) {
  constexpr double fewest = 6;
  const auto tenth = [](const Forecast& one) {
    return std::min(std::floor(10 * one.probability), 9.0);
  };
  html::Plot plot = shares_plot("predicted probability", "how often it came true");
  plot.line({{{0, 0}, {1, 1}}}, "guide");
  std::vector<html::Point> curve;
  Tally group;
  double probabilities = 0;
  for (std::size_t i = 0; i < forecasts.size(); ++i) {
    group.add(forecasts[i]);
    probabilities += forecasts[i].probability;
    const double count = group.right + group.wrong;
    const auto left = static_cast<double>(forecasts.size() - i - 1);
    if (left > 0 &&
        (std::min(count, left) < fewest || tenth(forecasts[i + 1]) == tenth(forecasts[i])))
      continue;
    curve.push_back(
        {std::exchange(probabilities, 0) / count, std::exchange(group, {}).precision()});
    // This is Wilson's interval, at two standard deviations.
    const auto [x, y] = curve.back();
    const double middle = (y * count + 2) / (count + 4);
    const double reach = 2 * std::sqrt(y * (1 - y) * count + 1) / (count + 4);
    plot.line({{{x, middle - reach}, {x, middle + reach}}}, "blue pale");
  }
  plot.line(curve, "blue");
  plot.dots(curve, "blue", 3.5);
  note += " The bars show how far chance could move a point.";
  if (const std::optional<double> temperature = run.summary.temperature) {
    note += fmt::format(" The model is calibrated, with the temperature {}.", *temperature);
  }
  if (!run.preprocessor.class_weights.empty()) {
    note += " Class weights raise the probabilities of the heavier classes.";
  }
  return html::card(
      "Calibration",
      html::legend_entry("blue", "model") + html::legend_entry("guide", "perfect") + plot.svg(),
      note);
}

}  // namespace

std::string probability_cards(const ReportInput& run, const ShownRows& shown) {
  constexpr Index most_forecasts = 100'000;
  const bool has_classes = run.preprocessor.task == Task::classification;
  const bool has_two = has_classes && shown.predictions.columns() == 2;
  const Index rows =
      std::min(shown.predictions.rows(), most_forecasts / shown.predictions.columns() + 1);
  const std::vector<Forecast> forecasts = forecasts_of(shown, rows, /*only_chosen=*/false);
  Tally all;
  for (const Forecast& forecast : forecasts) all.add(forecast);
  if (all.right == 0 || all.wrong == 0) return "";
  const std::string note =
      (has_two       ? "With " + html::name(run.preprocessor.labels[1]) + " as positive"
       : has_classes ? "For all the classes together"
                     : "For all the labels together") +
      ", on " + shown.text(rows) + ".";
  return (has_two ? roc_card(forecasts, all, note) : "") +
         precision_card(run, forecasts, all, note) +
         (has_classes && !has_two
              ? calibration_card(run, forecasts_of(shown, shown.all, /*only_chosen=*/true),
                                 "For the chosen class, on " + shown.text() + ".")
              : calibration_card(run, forecasts, note));
}

}  // namespace matchstick::detail
