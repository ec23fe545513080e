#include "core/src/preprocess/task.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/support/text.hpp"
#include "core/src/table/profile.hpp"
#include "layers/internal/architecture.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

/// Whether targets that are whole numbers stand for classes, and not for amounts.
bool look_like_classes(const std::vector<double>& targets) {
  constexpr Index few = 20;
  constexpr Index rows_per_class = 10;
  const std::set<double> values(targets.begin(), targets.end());
  const Index count = std::ssize(values);
  const Index rows = std::ssize(targets);
  const double low = *values.begin();
  const double high = *values.rbegin();
  if ((low == 0 || low == 1) && high - low == static_cast<double>(count - 1)) {
    return count <= few || count * rows_per_class <= rows;
  }
  // Small numbers are likely to be labels, such as -1, 3 and 9. Large ones are likely to be prices,
  // unless there are only a handful of them and they recur, as 200, 404 and 500 would.
  constexpr Index handful = 5;
  if (std::max(-low, high) < 100)
    return count <= few && count < rows && (count <= handful || 2 * count <= rows);
  return count <= handful && 2 * count <= rows;
}

/// Whether the only target holds words. Throws if they hardly repeat.
bool has_words(const Table& targets, std::span<const Index> rows, const DataSettings& data) {
  if (targets.columns() > 1 || (targets.fields[0].kind == Kind::number && data.label_map.empty())) {
    return false;
  }
  const Levels levels = levels_of(targets, 0, rows, data.rules, data.label_map);
  const auto word = std::ranges::find_if_not(
      levels.names, [](const std::string& name) { return number_in(name).has_value(); });
  if (word != levels.names.end() && levels.hardly_repeat()) {
    reject(
        "{}: the target, {}, has text such as {} that hardly repeats; choose another, or set "
        "data.task to classification",
        targets.source, targets.column_name(0), in_quotes(*word));
  }
  return word != levels.names.end();
}

bool needs_classes(const LossTraits& loss) {
  return loss.targets == LossTargets::one_class || loss.targets == LossTargets::labels;
}

bool ends_in_probabilities(const Settings& settings) {
  return !settings.layers.empty() && gives_probabilities(settings.layers.back());
}

}  // namespace

Task guess_task(const Settings& settings, const Table& targets, std::span<const Index> rows) {
  const DataSettings& data = settings.data;
  const bool names_classes = data.positive_class || data.balanced || !data.class_weights.empty();
  if (has_words(targets, rows, data)) return Task::classification;
  const std::optional<Spec>& loss = settings.loss;
  if (loss && traits_of(*loss).targets == LossTargets::quantities) return Task::regression;
  const bool expects_classes =
      names_classes || ends_in_probabilities(settings) || (loss && needs_classes(traits_of(*loss)));
  if (loss && !expects_classes) return Task::regression;
  std::vector<double> values;
  for (Index i = 0; i < targets.columns(); ++i) {
    std::ranges::copy(target_numbers(targets, i, rows, data.label_map, data.rules),
                      std::back_inserter(values));
  }
  if (targets.columns() > 1) {
    const bool binary = std::ranges::all_of(values, [](double x) { return x == 0 || x == 1; });
    return binary ? Task::multilabel : Task::regression;
  }
  const bool whole = std::ranges::all_of(values, [](double x) { return x == std::trunc(x); });
  return whole && (expects_classes || look_like_classes(values)) ? Task::classification
                                                                 : Task::regression;
}

Spec choose_loss(const Settings& settings, Task task, const std::string& target_name) {
  const std::vector<Spec> layers = settings.layers.empty() ? recipe::layers() : settings.layers;
  Spec for_classes{"cross_entropy"};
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
  if (task != Task::regression && settings.loss &&
      traits_of(*settings.loss).targets == LossTargets::quantities) {
    reject(R"(loss: {} is for amounts, but the target "{}" makes the task {}; leave the loss out, )"
           "or set data.task to regression",
           settings.loss->type, target_name, name_of(task));
  }
  if (settings.loss) return *settings.loss;
  if (task == Task::classification && suits_head(layers.back(), for_classes)) return for_classes;
  return task != Task::regression && suits_head(layers.back(), for_labels) ? for_labels
                                                                           : Spec{"mse"};
}

std::vector<Spec> choose_layers(const Settings& settings, const Spec& loss,
                                std::vector<Spec> layers) {
  if (!settings.layers.empty()) return settings.layers;
  const LossTraits& traits = traits_of(loss);
  const bool needs_probabilities =
      settings.data.task != Task::regression || traits.needs_probabilities;
  if (needs_probabilities && traits.head.empty()) layers.push_back({"sigmoid"});
  return layers;
}

}  // namespace matchstick::detail
