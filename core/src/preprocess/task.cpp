#include "core/src/preprocess/task.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/src/config/defaults.hpp"
#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/support/text.hpp"
#include "core/src/table/profile.hpp"
#include "layers/internal/architecture.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

/// Whole numbers are classes if there are few of them, or if they count from 0 without a gap and
/// recur.
bool look_like_classes(const std::vector<double>& targets) {
  constexpr Index few = 20;
  constexpr Index rows_per_class = 10;
  const std::set<double> values(targets.begin(), targets.end());
  const Index count = std::ssize(values);
  const bool counted = *values.begin() == 0 && *values.rbegin() == static_cast<double>(count - 1);
  return (count <= few && (counted || count < std::ssize(targets))) ||
         (counted && count * rows_per_class <= std::ssize(targets));
}

/// Whether the one target has words for values. Throws if they hardly repeat.
bool has_words(const Table& targets, std::span<const Index> rows, const LabelMap& label_map) {
  if (targets.columns() > 1 || (targets.fields[0].kind == Kind::number && label_map.empty())) {
    return false;
  }
  const Levels levels = levels_of(targets, 0, rows, label_map);
  const auto word = std::ranges::find_if_not(
      levels.names, [](const std::string& name) { return number_in(name).has_value(); });
  if (word != levels.names.end() && hardly_repeats(levels)) {
    reject(
        "{}: the target, {}, has text such as {} that hardly repeats; choose another, or set "
        "data.task to classification",
        targets.source, targets.column_name(0), in_quotes(*word));
  }
  return word != levels.names.end();
}

bool ends_in_probabilities(const Settings& settings) {
  return !settings.layers.empty() && gives_probabilities(settings.layers.back());
}

}  // namespace

Task guess_task(const Settings& settings, const Table& targets, std::span<const Index> rows) {
  const DataSettings& data = settings.data;
  const bool names_classes = data.positive_class || data.balanced || !data.class_weights.empty();
  if (has_words(targets, rows, data.label_map)) return Task::classification;
  const std::optional<Spec>& loss = settings.loss;
  const bool says_choices = names_classes || ends_in_probabilities(settings) ||
                            (loss && traits_of(*loss).targets != LossTargets::values);
  if (loss && !says_choices) return Task::regression;
  std::vector<double> values;
  for (Index i = 0; i < targets.columns(); ++i) {
    std::ranges::copy(target_numbers(targets, i, rows, data.label_map), std::back_inserter(values));
  }
  if (targets.columns() > 1) {
    const bool binary = std::ranges::all_of(values, [](double x) { return x == 0 || x == 1; });
    return binary ? Task::multilabel : Task::regression;
  }
  const bool whole = std::ranges::all_of(values, [](double x) { return x == std::trunc(x); });
  return whole && (says_choices || look_like_classes(values)) ? Task::classification
                                                              : Task::regression;
}

Spec choose_loss(const Settings& settings, Task task, const std::string& target_name) {
  const std::vector<Spec> layers = settings.layers.empty() ? recipe::layers() : settings.layers;
  const Spec for_classes{"cross_entropy"};
  const Spec for_labels{"binary_cross_entropy"};
  const bool loss_picks_one =
      settings.loss && traits_of(*settings.loss).targets == LossTargets::one_class;
  if (task == Task::multilabel && (loss_picks_one || type_of(layers.back()).sums_to_one)) {
    reject(
        "the targets are several 0/1 columns, but softmax and cross_entropy pick just one class; "
        "for classes give one column of labels, not one-hot rows, and for independent labels use "
        "sigmoid and binary_cross_entropy");
  }
  if (task == Task::regression && loss_picks_one) {
    reject(R"(loss: {} needs one column of classes, but the target "{}" makes the task )"
           "regression; use mse, or set data.task to classification",
           settings.loss->type, target_name);
  }
  if (settings.loss) return *settings.loss;
  if (task == Task::classification && suits_head(layers.back(), for_classes)) return for_classes;
  return task != Task::regression && suits_head(layers.back(), for_labels) ? for_labels
                                                                           : Spec{"mse"};
}

std::vector<Spec> choose_layers(const Settings& settings, const Spec& loss) {
  if (!settings.layers.empty()) return settings.layers;
  std::vector<Spec> layers = recipe::layers();
  const LossTraits& traits = traits_of(loss);
  const bool needs_probabilities =
      settings.data.task != Task::regression || traits.needs_probabilities;
  if (needs_probabilities && traits.head.empty()) layers.push_back({"sigmoid"});
  return layers;
}

}  // namespace matchstick::detail
