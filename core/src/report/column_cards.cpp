#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/src/model/explanation.hpp"
#include "core/src/report/cards.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

/// A named amount in a chart of bars.
using Bar = std::pair<std::string, double>;

/// The bars start from 0, and those below it are orange.
std::string bar_chart(std::span<const Bar> bars, Task task) {
  html::Extent extent{0, task == Task::regression ? 0 : 0.01};
  for (const Bar& bar : bars) extent.add(bar.second);
  const auto place = [&](double value) {
    const double share = (value - extent.low) / (extent.high - extent.low);
    return std::isnan(share) ? 0 : 100 * std::clamp(share, 0.0, 1.0);
  };
  std::vector<html::Cells> rows{{}};
  for (const auto& [name, value] : bars) {
    rows.push_back(
        {name,
         fmt::format(R"(<svg><rect{} x="{:.1f}%" width="{:.1f}%" height="14" rx="2"/></svg>)",
                     value < 0 ? R"( class="below")" : "", std::min(place(0), place(value)),
                     std::abs(place(value) - place(0))),
         task == Task::regression ? html::number(value, std::max(extent.high, -extent.low))
                                  : html::percent(value)});
  }
  return html::table(rows, "bars");
}

std::string group_name(const Preprocessor& preprocessor, Index group, Index size) {
  const Index first = group * size;
  const Index last = std::min(first + size, std::ssize(preprocessor.inputs)) - 1;
  const std::string noun = preprocessor.has_header ? "" : last > first ? "columns " : "column ";
  return html::name(noun + preprocessor.inputs[first].name +
                    (last > first ? " to " + preprocessor.inputs[last].name : ""));
}

/// Finds a column's value from its inputs: the category's index, or the number whose first input is
/// the same, within the training range. It is NaN for a gap and for an unseen category.
double decoded_value(const Input& input, const float* encoded) {
  double category = NAN;
  bool is_gap = false;
  const float* next = encoded;
  input.for_each_feature([&]<class Formula>(const Formula& /*formula*/, auto... parameters) {
    if (*next++ == 0) return;
    if constexpr (std::is_same_v<Formula, feature::OneHot>) category = (parameters, ...);
    is_gap = is_gap || std::is_same_v<Formula, feature::GapFlag>;
  });
  if (is_gap || input.kind == Kind::text) return category;
  if (!input.fill) return input.offset + *encoded / input.scale;
  std::vector<float> trial(next - encoded);
  double low = input.low;
  double high = input.high;
  for (int halving = 0; halving < 30; ++halving) {
    const double middle = std::midpoint(low, high);
    input.encode(middle, trial.data());
    (trial[0] < *encoded ? low : high) = middle;
  }
  return high;
}

/// Gives the mean share of each of the commonest categories, from the highest down.
std::vector<Bar> category_bars(const Input& input, std::span<const html::Point> points) {
  std::map<Index, std::vector<double>> shares;
  for (const auto& [category, share] : points)
    shares[static_cast<Index>(category)].push_back(share);
  std::vector<Bar> bars;
  while (!shares.empty() && std::ssize(bars) < max_table_rows) {
    const auto commonest =
        std::ranges::max_element(shares, {}, [](const auto& entry) { return entry.second.size(); });
    const std::vector<double>& some = commonest->second;
    bars.emplace_back(html::name(input.categories[commonest->first]),
                      std::reduce(some.begin(), some.end()) / static_cast<double>(some.size()));
    shares.erase(commonest);
  }
  std::ranges::sort(bars, {}, [](const Bar& bar) { return std::pair(-bar.second, bar.first); });
  return bars;
}

/// Drops the few points whose values lie so far out that they would squeeze the rest together.
void drop_far_values(std::vector<html::Point>& points) {
  std::ranges::sort(points, {}, [](html::Point point) { return std::pair(point.x, point.y); });
  const std::size_t few = points.size() / 33;
  const double low = points[few].x;
  const double high = points[points.size() - 1 - few].x;
  if (low == high) return;
  std::erase_if(points, [&](html::Point point) {
    return point.x < low - (high - low) || point.x > high + (high - low);
  });
}

std::string effect_plot(const Input& input, std::vector<html::Point> points, Task task) {
  const bool is_dated = input.kind == Kind::date && input.high > 1;
  html::Axis x{is_dated                   ? "year"
               : input.kind == Kind::date ? "hour"
                                          : html::escaped(input.name, 50)};
  html::Axis y{"share of the prediction",
               {0, 0},
               task == Task::regression ? html::Axis::Kind::plain : html::Axis::Kind::changes};
  for (html::Point& point : points) {
    if (input.kind == Kind::date) point.x = is_dated ? 1970 + point.x / 365.2425 : 24 * point.x;
    x.extent.add(point.x);
    y.extent.add(point.y);
  }
  if (is_dated) x.kind = html::Axis::Kind::years;
  html::Plot plot(x, y);
  plot.line({{{-1e300, 0}, {1e300, 0}}}, "guide");
  plot.dots(points, "blue faint", points.size() > 200 ? 2.2 : 3.2);
  return plot.svg();
}

/// Of several outputs, returns the one in which a column has the largest shares.
Index most_moved_output(const ReportInput& run, const Explanation& explanation, Index column) {
  const Index outputs = std::ssize(explanation.base);
  if (run.preprocessor.task == Task::classification && outputs == 2) return 1;
  std::vector<double> totals(outputs);
  for (Index i = 0; i < std::ssize(explanation.predictions); ++i) {
    totals[i % outputs] +=
        std::abs(explanation.shares[i * std::ssize(run.preprocessor.inputs) + column]) *
        output_weight(run.preprocessor, i % outputs);
  }
  return ranking_of(totals)[0];
}

std::string effect_card(const ReportInput& run, const ShownShares& shown, Index column) {
  const std::vector<Input>& inputs = run.preprocessor.inputs;
  const Input& input = inputs[column];
  const Explanation& explanation = shown.explanation;
  const Index output = most_moved_output(run, explanation, column);
  const ConstView encoded = shown.inputs.view();
  const auto* values = static_cast<const float*>(encoded.data);
  for (const Input& earlier : std::span(inputs).first(column)) values += earlier.width();
  std::vector<html::Point> points;
  for (Index row = 0; row < encoded.rows; ++row) {
    const html::Point point{
        decoded_value(input, values + row * encoded.columns),
        explanation
            .shares[(row * std::ssize(explanation.base) + output) * std::ssize(inputs) + column]};
    if (std::isfinite(point.x + point.y)) points.push_back(point);
  }
  if (points.empty()) return "";
  const Task task = run.preprocessor.task;
  const bool is_text = input.kind == Kind::text;
  const std::size_t all = points.size();
  if (!is_text) drop_far_values(points);
  std::string note = is_text ? "" : " Dots that spread up and down depend on other columns too.";
  if (points.size() < all) note += " The farthest values are left out.";
  return html::card(
      "Effect of " + group_name(run.preprocessor, column, 1),
      is_text ? bar_chart(category_bars(input, points), task) : effect_plot(input, points, task),
      fmt::format("What {} adds to the {} {}, against the average row.{}",
                  is_text ? "each of the commonest categories" : "each row's value",
                  task == Task::regression ? "prediction of" : "probability of",
                  html::name(run.preprocessor.output_names()[output]), note));
}

}  // namespace

std::string column_cards(const ReportInput& run) {
  constexpr std::string_view title = "Importance of the columns";
  constexpr Index max_effects = 4;
  const ShownShares shown = explain_shown_rows(run);
  if (shown.explanation.predictions.empty()) {
    return html::card(title, "",
                      "Not measured, since it would cost too much beside so short a training.");
  }
  const std::vector<double> importances = importances_of(shown.explanation, run.preprocessor);
  std::vector<Bar> bars;
  std::string effects;
  for (const Index group : ranking_of(importances)) {
    if (std::ssize(bars) == max_listed) break;
    if (shown.group_size == 1 && std::ssize(bars) < max_effects && importances[group] > 0) {
      effects += effect_card(run, shown, group);
    }
    bars.emplace_back(group_name(run.preprocessor, group, shown.group_size), importances[group]);
  }
  const bool is_grouped = shown.group_size > 1;
  const std::string note = fmt::format(
      "How far {} a prediction on average, in {}, on {}.{}",
      is_grouped ? html::integer(shown.group_size) + " neighbouring columns move"
                 : "a column moves",
      importance_unit(run.preprocessor), shown.rows_text,
      truncation_note(max_listed, std::ssize(importances), is_grouped ? "groups" : "columns"));
  return html::card(title, bar_chart(bars, run.preprocessor.task), note) + effects;
}

}  // namespace matchstick::detail
