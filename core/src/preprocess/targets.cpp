#include "core/src/preprocess/targets.hpp"

#include <numeric>

#include "core/src/preprocess/column_fitting.hpp"
#include "core/src/support/category_key.hpp"
#include "core/src/table/profile.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

Index class_named(const std::vector<std::string>& labels, const std::string& label,
                  std::string_view key, Rules rules) {
  const Index found = CategoryIndex(labels, rules).find(label);
  if (found < 0) reject_unknown(key, label, "a class", labels);
  return found;
}

/// For each class, its rows, or the sum of their `weights` if there are any.
std::vector<double> class_totals(const Preprocessor& preprocessor, std::span<const double> classes,
                                 std::span<const double> weights = {}) {
  std::vector<double> totals(preprocessor.labels.size());
  for (std::size_t i = 0; i < classes.size(); ++i) {
    totals[static_cast<std::size_t>(classes[i])] += weights.empty() ? 1 : weights[i];
  }
  return totals;
}

double mean_weight(std::span<const double> weights, std::string_view key) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isnormal(total))
    reject("{}: the training rows' weights add up to {}, but need a finite sum above zero", key,
           total);
  return total / static_cast<double>(weights.size());
}

}  // namespace

Index output_width(const Preprocessor& preprocessor, const Spec& loss) {
  if (preprocessor.task != Task::classification) {
    return std::ssize(preprocessor.targets) * outputs_per_target(loss);
  }
  const Index classes = std::ssize(preprocessor.labels);
  return classes == 2 && traits_of(loss).targets != LossTargets::one_class ? 1 : classes;
}

bool fits_targets(const Preprocessor& preprocessor, const Table& targets,
                  std::span<const Index> rows) {
  if (targets.fields.size() != preprocessor.targets.size()) return false;
  const bool has_classes = preprocessor.task == Task::classification;
  if (!has_classes && targets.fields[0].kind == Kind::number) return true;
  const CategoryIndex labels(preprocessor.labels, preprocessor.rules);
  return std::ranges::any_of(
      levels_of(targets, 0, rows, preprocessor.rules, preprocessor.label_map).names,
      [&](const std::string& name) {
        return has_classes ? labels.find(name) >= 0 : target_number(name).has_value();
      });
}

std::vector<Column> plain_targets(const std::vector<Field>& fields, bool in_table, bool named) {
  std::vector<Column> targets;
  targets.reserve(fields.size());
  for (const Field& field : fields) {
    const std::string unnamed = fields.size() > 1 ? "target_" + field.name : "target";
    targets.push_back(
        {.name = named ? field.name : unnamed, .position = in_table ? field.position : -1});
  }
  return targets;
}

std::vector<std::string> find_labels(const Table& targets, std::span<const Index> rows,
                                     const DataSettings& data, std::vector<std::string>& notes) {
  if (targets.columns() != 1) {
    reject("data.task: classification needs one column of labels, but {} has {}", targets.source,
           targets.columns());
  }
  const Levels levels = levels_of(targets, 0, rows, data.rules, data.label_map);
  if (!levels.merged.empty())
    notes.push_back("labels that count as one: " + brief_list(levels.merged));
  std::vector<std::string> labels = levels.names;
  for (const CategoryIndex seen(labels, data.rules);
       const std::string& label : data.later_classes) {
    if (seen.find(label) < 0) labels.push_back(label);
  }
  if (labels.size() < 2) {
    reject(
        "{}: is {}, and so is every other row's target; there is nothing to learn from one class",
        targets.place(rows[0], 0), in_quotes(labels[0]));
  }
  if (std::ssize(labels) > max_categories) {
    reject("{}: {} has {} classes, but the limit is {}", targets.source, targets.column_name(0),
           labels.size(), max_categories);
  }
  std::ranges::sort(labels, {},
                    [&](const auto& label) { return normal_spelling(label, data.rules); });
  // Counting yes and true as 1 makes them the positive class, however each label is spelt.
  const auto number_of = [&](const std::string& label) {
    return data.rules == Rules::version_1 ? number_in(label) : target_number(label);
  };
  if (std::ranges::all_of(labels,
                          [&](const auto& label) { return number_of(label).has_value(); })) {
    std::ranges::sort(labels, {},
                      [&](const auto& label) { return std::pair(number_of(label), label); });
  }
  if (targets.fields[0].kind == Kind::number &&
      std::max(-number_in(labels.front()).value_or(0), number_in(labels.back()).value_or(0)) >=
          0x1p53) {
    reject("{}: labels of 2^53 and more can't be told apart; renumber them", targets.source);
  }
  if (data.positive_class) {
    if (labels.size() != 2) {
      reject("data.positive_class: is for two classes, but there are {}", labels.size());
    }
    std::swap(labels[class_named(labels, *data.positive_class, "data.positive_class", data.rules)],
              labels[1]);
  }
  return labels;
}

void note_odd_classes(const Preprocessor& preprocessor, const Table& targets, const Split& split,
                      std::vector<std::string>& notes) {
  const auto trained = class_totals(preprocessor, preprocessor.truth_of(targets, split.train));
  const auto held = class_totals(preprocessor, preprocessor.truth_of(targets, split.validation));
  std::vector<std::string> untrained;
  std::vector<std::string> rare;
  for (std::size_t i = 0; i < trained.size(); ++i) {
    const std::string label = in_quotes(preprocessor.labels[i]);
    if (trained[i] == 0) {
      untrained.push_back(label);
    } else if (held[i] == 0 && (trained[i] == 1 || !split.validation.empty())) {
      rare.push_back(fmt::format("{} ({})", label, counted(std::lround(trained[i]), "row")));
    }
  }
  if (const std::optional<std::string> pair = look_alikes(preprocessor.labels)) {
    notes.push_back("warning: " + *pair + " are different classes; data.label_map can merge them");
  }
  if (!untrained.empty()) {
    notes.push_back("warning: classes with no row to train on: " + brief_list(untrained));
  }
  if (!rare.empty()) {
    notes.push_back("warning: classes that stay in training, with no row to validate: " +
                    brief_list(rare));
  }
}

void scale_targets(Preprocessor& preprocessor, const Table& targets, std::span<const Index> rows,
                   const Architecture& architecture) {
  const Interval range = output_range(architecture.layers);
  if (preprocessor.task != Task::regression || std::isfinite(range.high)) return;
  for (Index i = 0; i < targets.columns(); ++i) {
    const auto [mean, deviation] = moments_of(
        target_numbers(targets, i, rows, preprocessor.label_map, preprocessor.rules), targets, i);
    const bool keeps_sign = std::isfinite(range.low) || traits_of(architecture.loss).keeps_zero;
    const double size = keeps_sign ? std::hypot(mean, deviation) : deviation;
    preprocessor.targets[i].offset = keeps_sign ? 0 : mean;
    preprocessor.targets[i].scale = size > 0 ? 1 / size : 0;
  }
}

void warn_of_wild_targets(const Preprocessor& preprocessor, const Table& targets,
                          std::span<const Index> rows, std::vector<std::string>& notes) {
  if (targets.is_array()) return;
  for (Index i = 0; i < targets.columns(); ++i) {
    const std::vector<double> values =
        target_numbers(targets, i, rows, preprocessor.label_map, preprocessor.rules);
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    std::vector<double> distinct;
    std::ranges::unique_copy(sorted, std::back_inserter(distinct));
    const std::span<const double> tame = tame_values(sorted, distinct, targets, i);
    if (tame.size() == sorted.size()) continue;
    const double wild = tame.back() < sorted.back() ? sorted.back() : sorted.front();
    notes.push_back(
        fmt::format("warning: {}: {} is far outside the other targets, and will dominate a squared "
                    "error; the column has {} with such a value. If it is a slip or a code, "
                    "correct it or name it in data.missing",
                    targets.place(rows[std::ranges::find(values, wild) - values.begin()], i),
                    number_text(wild), counted(std::ssize(sorted) - std::ssize(tame), "row")));
    return;
  }
}

void check_reachable(const Preprocessor& preprocessor, const Table& targets,
                     std::span<const Index> rows, const Architecture& architecture) {
  const std::vector<Spec>& layers = architecture.layers;
  const Interval range = output_range(layers);
  if (preprocessor.task != Task::regression || !std::isfinite(range.low)) return;
  const std::vector<double> truth = preprocessor.truth_of(targets, rows);
  for (Index i = 0; i < std::ssize(truth); ++i) {
    const Column& column = preprocessor.targets[i % targets.columns()];
    const double value = (truth[i] - column.offset) * column.scale;
    if (value < range.low && !traits_of(architecture.loss).head.empty()) {
      reject("{}: the loss {} needs targets from {} up, but this is {}",
             targets.place(rows[i / targets.columns()], i % targets.columns()),
             architecture.loss.type, range.low, truth[i]);
    }
    if (value < range.low || value > range.high) {
      reject(R"({}: the target {} is outside what the last layer, "{}", can give; end in "dense" )"
             "with the loss mse",
             targets.place(rows[i / targets.columns()], i % targets.columns()), truth[i],
             layers.back().type);
    }
  }
}

void fit_weights(Preprocessor& preprocessor, const Samples& samples, std::span<const Index> rows,
                 const DataSettings& data, std::vector<std::string>& notes) {
  std::vector<double>& by_class = preprocessor.class_weights;
  if (preprocessor.weight) {
    preprocessor.weight->scale =
        1 / mean_weight(preprocessor.weights_of(samples.weights, rows, {}), "data.weight");
    notes.push_back("row weights: " + preprocessor.weight->name);
  }
  if (!data.balanced && data.class_weights.empty()) return;
  if (preprocessor.task != Task::classification) {
    reject("data.class_weights: is for classification, but the task is {}",
           name_of(preprocessor.task));
  }
  const std::vector<double> classes = preprocessor.truth_of(samples.targets, rows);
  const std::vector<double> totals =
      class_totals(preprocessor, classes, preprocessor.weights_of(samples.weights, rows, classes));
  const double fair_share = static_cast<double>(rows.size()) / static_cast<double>(totals.size());
  for (const double total : totals)
    by_class.push_back(data.balanced && total > 0 ? fair_share / total : 1);
  for (const auto& [label, weight] : data.class_weights) {
    by_class[class_named(preprocessor.labels, label, "data.class_weights", preprocessor.rules)] =
        weight;
  }
  const double mean =
      mean_weight(preprocessor.weights_of(samples.weights, rows, classes), "data.class_weights");
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < by_class.size(); ++i) {
    by_class[i] /= mean;
    listed.push_back(fmt::format("{} ({:.3g})", preprocessor.labels[i], by_class[i]));
  }
  notes.push_back("class weights: " + brief_list(listed));
}

std::vector<float> starting_logits(const Preprocessor& preprocessor, const Dataset& train,
                                   const Architecture& architecture) {
  const Graph& graph = architecture.graph;
  const std::size_t head = graph.nodes_before_loss;
  if (preprocessor.task == Task::regression || head == graph.nodes.size() || head == 0 ||
      !graph.nodes[head - 1].primitive->is_product()) {
    return {};
  }
  const Index outputs = architecture.outputs();
  const auto* weights = static_cast<const float*>(train.weights.view().data);
  std::vector<double> totals(outputs, 1);  // as if from one more row, so that none is 0
  for (Index row = 0; row < train.rows(); ++row) {
    const double weight = weights != nullptr ? weights[row] : 1;
    if (preprocessor.task == Task::classification && outputs > 1) {
      totals[static_cast<Index>(train.truth[row])] += weight;
      continue;
    }
    for (Index i = 0; i < outputs; ++i) totals[i] += weight * train.truth[row * outputs + i];
  }
  const bool softmax = traits_of(architecture.loss).targets == LossTargets::one_class;
  const auto rows = static_cast<double>(train.rows());
  std::vector<float> logits;
  logits.reserve(outputs);
  for (const double total : totals) {
    const double others =
        softmax ? rows / static_cast<double>(outputs) + 1 : std::max(rows + 2 - total, 1.0);
    logits.push_back(static_cast<float>(std::log(total / others)));
  }
  return logits;
}

std::vector<double> constant_guess(const Preprocessor& preprocessor, const Dataset& train) {
  const bool classes = preprocessor.task == Task::classification;
  std::vector<double> means = classes ? class_totals(preprocessor, train.truth)
                                      : std::vector(preprocessor.targets.size(), 0.0);
  for (std::size_t i = 0; !classes && i < train.truth.size(); ++i) {
    means[i % means.size()] += train.truth[i];
  }
  for (double& mean : means) mean /= static_cast<double>(train.rows());
  return means;
}

}  // namespace matchstick::detail
