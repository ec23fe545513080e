#include "core/src/preprocess/supervised.hpp"

#include <numeric>
#include <ranges>
#include <utility>

#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/column_fitting.hpp"
#include "core/src/preprocess/effects.hpp"
#include "core/src/preprocess/rounding.hpp"
#include "core/src/preprocess/steps.hpp"
#include "core/src/table/profile.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

/// What the targets say about one column.
struct Evidence {
  double explained = 0;
  std::vector<Bin> steps;
  std::vector<Effects> effects;
  std::vector<float> out_of_fold;  ///< For each training row.
  std::vector<Index> common_categories;
};

/// Returns the categories that get a one-hot input, in rising order, or none if all of them do.
std::vector<Index> common_categories(std::span<const SignalSums> categories) {
  const Index frequent = std::ranges::count_if(categories, [](const SignalSums& category) {
    return category.rows >= recipe::rows_for_one_hot;
  });
  const Index kept = std::clamp(frequent, recipe::min_one_hot, recipe::max_one_hot);
  if (std::ssize(categories) <= kept + recipe::min_one_hot) return {};
  std::vector<Index> common = all_rows(std::ssize(categories));
  std::ranges::sort(common, {}, [&](Index i) { return std::pair(-categories[i].rows, i); });
  common.resize(kept);
  std::ranges::sort(common);
  return common;
}

class Supervisor {
 public:
  Supervisor(const Preprocessor& preprocessor, const SupervisingRows& training)
      : training_(training),
        signal_(preprocessor.truth_of(training.samples.targets, training.rows),
                std::ssize(training.rows), std::ssize(preprocessor.labels)) {}

  /// Returns nothing if the targets give no signal.
  std::vector<Evidence> examine(const std::vector<Input>& inputs) const {
    std::vector<Evidence> evidence(signal_.width() > 0 ? inputs.size() : 0);
    parallel_for(std::ssize(evidence), signal_.rows(), training_.threads, [&](Index i) {
      evidence[i] = inputs[i].kind == Kind::text ? examine_categories(inputs[i], i)
                                                 : examine_numbers(inputs[i], i);
    });
    return evidence;
  }

  const TargetSignal& signal() const { return signal_; }

 private:
  bool may_have_effects() const { return signal_.width() <= recipe::max_effects; }

  /// If a column describes the groups of `data.group`, as a shop's size does, all the rows of a
  /// group are only one piece of evidence about it.
  double threshold_for(const GroupedRows& column) const {
    const double usual = signal_.significance_threshold(table_.columns());
    std::vector<std::int32_t> place_of_group(groups_.counts.size(), INT32_MIN);
    double pairs = 0;
    for (std::size_t row = 0; row < groups_.codes.size(); ++row) {
      const std::int32_t group = groups_.codes[row];
      if (group == Levels::gap) continue;
      const std::int32_t before = std::exchange(place_of_group[group], column.places[row]);
      if (before != INT32_MIN && before != column.places[row]) return usual;
      pairs += static_cast<double>(groups_.counts[group] - 1);
    }
    return usual * (1 + pairs / static_cast<double>(signal_.rows()));
  }

  Evidence examine_categories(const Input& input, Index column) const {
    std::vector<std::int32_t> places;
    places.reserve(training_.rows.size());
    for (const double value : input.category_values(table_, column, training_.rows)) {
      places.push_back(std::isnan(value) ? -1 : static_cast<std::int32_t>(value));
    }
    const Index count = std::ssize(input.categories);
    const GroupedRows grouped(std::move(places), count, signal_);
    const double threshold = threshold_for(grouped);
    const FittedEffects fitted = fit_effects(grouped, {}, signal_, training_.folds, threshold);
    Evidence evidence{.explained =
                          fitted.explained + find_steps(grouped, signal_, threshold, 0).explained};
    if (!may_have_effects() || count <= recipe::few_categories) return evidence;
    const std::vector<Index> all = all_rows(count);
    add_effects(evidence, fitted, std::vector<double>(all.begin(), all.end()), grouped);
    evidence.common_categories = common_categories(grouped.sums);
    // With both kinds of input, a network could work out each fold's targets from how the effect
    // of a small category differs between the folds.
    const auto could_leak = [&](const feature::Entry& entry) {
      const auto category = static_cast<Index>(entry.key);
      return grouped.sums[category].rows < recipe::rows_for_one_hot_and_effect &&
             (evidence.common_categories.empty() ||
              std::ranges::binary_search(evidence.common_categories, category));
    };
    for (Effects& entries : evidence.effects) std::erase_if(entries, could_leak);
    std::erase(evidence.effects, Effects());
    return evidence;
  }

  Evidence examine_numbers(const Input& input, Index column) const {
    std::vector<double> values = present_values(table_, column, training_.rows);
    if (values.empty()) return {};
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    const Index distinct = std::ssize(values);
    // A column with more values than this is divided into stretches.
    const Index count = std::min(distinct, max_categories);
    for (Index i = 0; i < count; ++i) values[i] = values[i * distinct / count];
    values.resize(count);
    std::vector<std::int32_t> places;
    places.reserve(training_.rows.size());
    for (const Index row : training_.rows) {
      const double value = table_(row, column);
      const auto above = std::ranges::upper_bound(values, value);
      places.push_back(std::isnan(value) ? -1
                                         : static_cast<std::int32_t>(above - values.begin() - 1));
    }
    const GroupedRows grouped(std::move(places), count, signal_);
    const double threshold = threshold_for(grouped);
    const Steps steps = find_steps(grouped, signal_, threshold, recipe::max_steps);
    Evidence evidence{.explained = steps.explained};
    for (const Index place : steps.places) {
      if (count > 2) evidence.steps.push_back({values[place - 1], values[place]});
    }
    // A date has no effects, because the dates to predict are usually new ones.
    const auto is_one_key = [](double a, double b) {
      return feature::key_of(a) == feature::key_of(b);
    };
    if (may_have_effects() && input.kind == Kind::number && count == distinct &&
        count > recipe::max_bins && count * recipe::rows_per_effect <= signal_.rows() &&
        std::isfinite(feature::key_of(std::max(-values.front(), values.back()))) &&
        std::ranges::adjacent_find(values, is_one_key) == values.end()) {
      add_effects(evidence, fit_effects(grouped, values, signal_, training_.folds, threshold),
                  values, grouped);
    }
    return evidence;
  }

  void add_effects(Evidence& evidence, const FittedEffects& fitted, std::span<const double> values,
                   const GroupedRows& grouped) const {
    if (fitted.of_places.empty()) return;
    const Index width = signal_.width();
    evidence.effects.resize(width);
    for (Index i = 0; i < std::ssize(fitted.of_places); ++i) {
      if (grouped.sums[i / width].rows == 0) continue;
      evidence.effects[i % width].push_back(
          {feature::key_of(values[i / width]), fitted.of_places[i]});
    }
    evidence.out_of_fold = fitted.of_rows;
  }

  const SupervisingRows& training_;
  const Table& table_ = training_.samples.inputs;
  TargetSignal signal_;
  Levels groups_ = training_.samples.groups.columns() > 0
                       ? levels_of(training_.samples.groups, 0, training_.rows)
                       : Levels();
};

/// Returns the weight of a column that explains nothing. If the rows are few for the number of such
/// columns, a network would learn them by heart from those, so their total variance is limited.
double least_weight_for(std::span<const Evidence> evidence, Index rows) {
  const auto idle = static_cast<double>(std::ranges::count(evidence, 0.0, &Evidence::explained));
  const double allowed = static_cast<double>(rows) / recipe::rows_per_idle_column;
  return recipe::least_column_weight * (idle > allowed ? std::sqrt(allowed / idle) : 1);
}

/// Adds the column's `most` largest steps to its bins, unless it has such a bin already. A step
/// never makes a column need float64.
void add_steps(Input& input, std::span<const Bin> steps, Index most) {
  const bool needed_float64 = input_needs_float64(input);
  for (const Bin& step : steps | std::views::take(most)) {
    const auto is_same = [&](const Bin& bin) {
      return bin.low == step.low && bin.high == step.high;
    };
    if (std::ranges::any_of(input.bins, is_same)) continue;
    input.bins.push_back(step);
    if (!needed_float64 && input_needs_float64(input))
      input.bins.back() = widened_for_float32(step);
  }
}

/// Returns the effects that a column's own entries give the rows, with a row for each of them.
std::vector<float> effects_of_rows(const Input& input, Index column,
                                   const SupervisingRows& training) {
  const Table& table = training.samples.inputs;
  std::vector<double> values;
  if (input.kind == Kind::text) {
    values = input.category_values(table, column, training.rows);
  } else {
    for (const Index row : training.rows) values.push_back(table(row, column));
  }
  std::vector<float> effects;
  for (const double value : values) {
    for (const Effects& entries : input.effects) {
      effects.push_back(
          static_cast<float>(feature::look_up(value, {entries.data(), std::ssize(entries)})));
    }
  }
  return effects;
}

/// Returns the effects of each row of the table. Those of the training rows are `out_of_fold`, or 0
/// where the column's `own` entries give none. The other rows have NaN, and so take their own.
std::vector<float> for_table(std::span<const float> own, std::span<const float> out_of_fold,
                             const SupervisingRows& training) {
  const Index width = std::ssize(own) / std::ssize(training.rows);
  std::vector<float> effects(training.samples.inputs.rows * width, NAN);
  for (Index i = 0; i < std::ssize(own); ++i) {
    effects[training.rows[i / width] * width + i % width] =
        own[i] == 0 || out_of_fold.empty() ? 0 : out_of_fold[i];
  }
  return effects;
}

}  // namespace

OutOfFoldEffects supervise_inputs(Preprocessor& preprocessor, const SupervisingRows& training) {
  std::vector<Input>& inputs = preprocessor.inputs;
  std::vector<Evidence> evidence = Supervisor(preprocessor, training).examine(inputs);
  double mean_explained = 0;
  std::vector<Index> steps;
  steps.reserve(evidence.size());
  for (const Evidence& column : evidence) {
    mean_explained += column.explained / static_cast<double>(evidence.size());
    steps.push_back(std::ssize(column.steps));
  }
  const Index most_steps = most_that_fit(steps, recipe::max_steps, recipe::max_steps_in_all);
  const double least_weight = least_weight_for(evidence, std::ssize(training.rows));
  OutOfFoldEffects out_of_fold(evidence.size());
  parallel_for(std::ssize(evidence), std::ssize(training.rows), training.threads, [&](Index i) {
    Input& input = inputs[i];
    if (mean_explained > 0) {
      input.weight = std::clamp(std::sqrt(std::sqrt(evidence[i].explained / mean_explained)),
                                least_weight, recipe::most_column_weight);
    }
    add_steps(input, evidence[i].steps, most_steps);
    measure_bins(input, training.samples.inputs, i, training.rows);
    input.common_categories = std::move(evidence[i].common_categories);
    input.effects = std::move(evidence[i].effects);
    if (input.effects.empty()) return;
    out_of_fold[i] =
        for_table(effects_of_rows(input, i, training), evidence[i].out_of_fold, training);
  });
  return out_of_fold;
}

void note_supervision(const std::vector<Input>& inputs, std::vector<std::string>& notes) {
  std::vector<std::string> encoded;
  std::vector<std::string> thinned;
  for (const Input& input : inputs) {
    if (!input.effects.empty()) encoded.push_back(input.name);
    if (!input.common_categories.empty())
      thinned.push_back(fmt::format("{} ({})", input.name, input.common_categories.size()));
  }
  if (!encoded.empty()) notes.push_back("target-encoded, out of fold: " + brief_list(encoded));
  if (!thinned.empty())
    notes.push_back("one-hot for the commonest categories only: " + brief_list(thinned));
}

OutOfFoldEffects repeat_supervision(const Preprocessor& preprocessor,
                                    const SupervisingRows& training) {
  const std::vector<Input>& inputs = preprocessor.inputs;
  if (std::ranges::all_of(inputs, [](const Input& input) { return input.effects.empty(); }) ||
      training.samples.inputs.columns() != std::ssize(inputs)) {
    return {};
  }
  const Supervisor supervisor(preprocessor, training);
  const std::vector<Evidence> evidence = supervisor.examine(inputs);
  OutOfFoldEffects out_of_fold(evidence.size());
  for (Index i = 0; i < std::ssize(evidence); ++i) {
    if (std::ssize(inputs[i].effects) != supervisor.signal().width()) continue;
    const std::vector<float> own = effects_of_rows(inputs[i], i, training);
    if (have_seen_targets(own, supervisor.signal()))
      out_of_fold[i] = for_table(own, evidence[i].out_of_fold, training);
  }
  return out_of_fold;
}

}  // namespace matchstick::detail
