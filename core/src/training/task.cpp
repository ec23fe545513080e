#include "core/src/training/task.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/src/config/defaults.hpp"
#include "kernels/src/runtime/fail.hpp"
#include "layers/src/losses.hpp"

namespace matchstick::detail {
namespace {

template <class Test>
bool all_values(const Table& table, const Test& test) {
  return std::visit([&](const auto& all) { return std::ranges::all_of(all, test); }, table.values);
}

/// Whole numbers are classes if there are few of them, or if they count from 0 without a gap and
/// recur.
bool look_like_classes(const Table& targets) {
  constexpr Index few = 20;
  constexpr Index rows_per_class = 10;
  const std::vector<double> values = distinct_values(targets);
  const Index count = std::ssize(values);
  const bool counted = values.front() == 0 && values.back() == static_cast<double>(count - 1);
  return (count <= few && (counted || count < targets.rows)) ||
         (counted && count * rows_per_class <= targets.rows);
}

bool ends_in_probabilities(const Settings& settings) {
  return !settings.layers.empty() && gives_probabilities(settings.layers.back());
}

}  // namespace

std::vector<double> distinct_values(const Table& targets) {
  std::set<double> values;
  for (Index row = 0; row < targets.rows; ++row) values.insert(targets(row, 0));
  return {values.begin(), values.end()};
}

Task guess_task(const Settings& settings, const Table& targets) {
  const std::optional<Spec>& loss = settings.loss;
  const bool says_choices = ends_in_probabilities(settings) ||
                            (loss && (!head_of(*loss).empty() || loss->type == "custom_error"));
  if (loss && !says_choices) return Task::regression;
  if (targets.columns() > 1) {
    const bool binary = all_values(targets, [](double value) { return value == 0 || value == 1; });
    return binary ? Task::multilabel : Task::regression;
  }
  const bool whole = all_values(targets, [](double value) { return value == std::trunc(value); });
  return whole && (says_choices || look_like_classes(targets)) ? Task::classification
                                                               : Task::regression;
}

Spec choose_loss(const Settings& settings, Task task, const std::string& target_name) {
  const bool picks_one = (settings.loss && settings.loss->type == "cross_entropy") ||
                         (!settings.layers.empty() && settings.layers.back().type == "softmax");
  if (task == Task::multilabel && picks_one) {
    reject(
        "the targets are several 0/1 columns, but softmax and cross_entropy pick just one class; "
        "for classes give one column of labels, not one-hot rows, and for independent labels use "
        "sigmoid and binary_cross_entropy");
  }
  if (!settings.loss) {
    if (task == Task::regression) return {"mse"};
    const std::string last = settings.layers.empty() ? "dense" : settings.layers.back().type;
    if (task == Task::classification && (last == "dense" || last == "softmax")) {
      return {"cross_entropy"};
    }
    return {last == "dense" || last == "sigmoid" ? "binary_cross_entropy" : "mse"};
  }
  const Spec& loss = *settings.loss;
  if (loss.type == "cross_entropy" && task == Task::regression) {
    reject(R"(loss: cross_entropy needs one column of classes, but the target "{}" makes the task )"
           "regression; use mse, or set data.task to classification",
           target_name);
  }
  return loss;
}

std::vector<Spec> choose_layers(const Settings& settings, const Spec& loss) {
  if (!settings.layers.empty()) return settings.layers;
  std::vector<Spec> layers = recipe::layers();
  const bool chooses = settings.data.task != Task::regression || loss.type == "custom_error";
  if (chooses && head_of(loss).empty()) layers.push_back({"sigmoid"});
  return layers;
}

}  // namespace matchstick::detail
