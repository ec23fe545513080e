#include "core/src/preprocess/preprocessor.hpp"

#include <functional>
#include <numeric>
#include <utility>

#include "core/src/support/category_key.hpp"
#include "core/src/table/cells.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

void check_columns(const Table& table, std::size_t expected, std::string_view role) {
  if (table.fields.size() == expected) return;
  reject("{}: has {} {} columns, but the model takes {}", table.source, table.columns(), role,
         expected);
}

[[noreturn]] void reject_value(const Table& table, Index row, Index column) {
  reject_unencodable(table.place(row, column), table(row, column));
}

std::vector<double> classes_in(const Preprocessor& preprocessor, const Table& table,
                               std::span<const Index> rows) {
  const Levels levels = levels_of(table, 0, rows, preprocessor.rules, preprocessor.label_map);
  const CategoryIndex labels(preprocessor.labels, preprocessor.rules);
  std::vector<Index> class_of_level;
  class_of_level.reserve(levels.names.size());
  for (const std::string& name : levels.names) class_of_level.push_back(labels.find(name));
  std::vector<double> classes;
  classes.reserve(rows.size());
  for (const std::int32_t code : levels.codes) {
    if (code == Levels::gap || class_of_level[code] < 0) {
      reject(
          "{}: the label {} is not one of the model's {} classes ({}); data.label_map can rename "
          "it",
          table.place(rows[classes.size()], 0),
          in_quotes(code == Levels::gap ? "" : levels.names[code]), preprocessor.labels.size(),
          brief_list(preprocessor.labels));
    }
    classes.push_back(static_cast<double>(class_of_level[code]));
  }
  return classes;
}

template <class T>
Buffer narrowed(std::span<const double> values, Index columns) {
  Buffer buffer({}, scalar_of<T>, std::ssize(values) / columns, columns);
  std::ranges::transform(values, static_cast<T*>(buffer.view().data),
                         [](double value) { return static_cast<T>(value); });
  return buffer;
}

/// The table's own memory, if that is just these rows as float32, with no gaps.
std::optional<Values> borrowed(const Table& table, std::span<const Index> rows) {
  float* const* const values = std::get_if<float*>(&table.values);
  if (values == nullptr || !std::ranges::equal(rows, all_rows(table.rows)) ||
      !std::ranges::equal(table.fields, all_rows(table.row_stride), {}, &Field::slot) ||
      std::any_of(*values, *values + table.rows * table.row_stride,
                  [](float value) { return std::isnan(value); })) {
    return std::nullopt;
  }
  return Values(ConstView(*values, table.rows, table.row_stride), table.storage);
}

/// The layout that holds categories as indices, if one-hot rows would be large, and at least twice
/// as large. A checkpoint under version 1 has checksums of the one-hot rows, so it gets none.
std::shared_ptr<const OneHotLayout> compact_layout(const Preprocessor& preprocessor, Index rows) {
  constexpr Index many_values = Index{1} << 22;
  OneHotLayout layout{.width = preprocessor.width()};
  if (rows * layout.width < many_values || preprocessor.rules == Rules::version_1) return nullptr;
  for (const Input& input : preprocessor.inputs) {
    const Index one_hot = input.kind == Kind::text ? input.width() - std::ssize(input.effects) : 0;
    if (one_hot > 0) layout.choices.push_back({one_hot, static_cast<float>(input.weight)});
    layout.choices.resize(layout.choices.size() + input.width() - one_hot);
  }
  if (2 * std::ssize(layout.choices) > layout.width) return nullptr;
  return std::make_shared<const OneHotLayout>(std::move(layout));
}

/// Copies rows that hold indices to a GPU as one-hot rows, a block at a time.
Buffer expand_on_device(Stream& stream, ConstView stored, const OneHotLayout& layout) {
  Buffer all(stream.device(), Scalar::float32, stored.rows, layout.width);
  const Index block = std::max<Index>((Index{1} << 22) / layout.width, 1);
  Buffer expanded({}, Scalar::float32, block, layout.width);
  for (Index first = 0; first < stored.rows; first += block) {
    const View part = expanded.view().slice_rows(0, std::min(block, stored.rows - first));
    layout.expand(part, stored.slice_rows(first, part.rows));
    transfer(stream, all.view().slice_rows(first, part.rows), part);
    stream.synchronize();
  }
  return all;
}

}  // namespace

std::optional<double> target_number(std::string_view text) {
  const std::string word = name_key(text);
  if (word == "true" || word == "yes") return 1;
  return word == "false" || word == "no" ? 0 : number_in(text);
}

std::vector<double> target_numbers(const Table& table, Index column, std::span<const Index> rows,
                                   const LabelMap& label_map, Rules rules) {
  std::vector<double> values;
  values.reserve(rows.size());
  if (table.fields[column].kind == Kind::number && label_map.empty()) {
    for (const Index row : rows) values.push_back(table(row, column));
    return values;
  }
  const Levels levels = levels_of(table, column, rows, rules, label_map);
  std::vector<std::optional<double>> numbers;
  std::ranges::transform(levels.names, std::back_inserter(numbers), target_number);
  for (const std::int32_t code : levels.codes) {
    if (code != Levels::gap && !numbers[code]) {
      reject("{}: the target {} is not a number; see data.task, data.label_map and data.missing",
             table.place(rows[values.size()], column), in_quotes(levels.names[code]));
    }
    values.push_back(code == Levels::gap ? NAN : *numbers[code]);
  }
  return values;
}

Index Preprocessor::width() const {
  return std::transform_reduce(inputs.begin(), inputs.end(), Index{0}, std::plus(),
                               std::mem_fn(&Input::width));
}

Buffer Preprocessor::encode_inputs(const Table& table, std::span<const Index> rows, Threads threads,
                                   const OneHotLayout* layout,
                                   const OutOfFoldEffects& out_of_fold) const {
  check_columns(table, inputs.size(), "input");
  const Index columns = table.columns();
  std::vector<std::vector<double>> categories(columns);
  std::vector<Index> slots;
  for (Index i = 0; i < columns; ++i) {
    if (inputs[i].kind == Kind::text) categories[i] = inputs[i].category_values(table, i, rows);
    slots.push_back(table.fields[i].slot);
  }
  const Index encoded_width = layout != nullptr ? std::ssize(layout->choices) : width();
  Buffer buffer({}, Scalar::float32, std::ssize(rows), encoded_width);
  auto* const encoded = static_cast<float*>(buffer.view().data);
  const auto encode_from = [&](const auto* all) {
    parallel_for(std::ssize(rows), encoded_width, threads, [&](Index row) {
      const auto* values = all + rows[row] * table.row_stride;
      float* out = encoded + row * encoded_width;
      for (Index i = 0; i < columns; ++i) {
        const Input& input = inputs[i];
        const bool is_text = input.kind == Kind::text;
        const double value = is_text ? categories[i][row] : values[slots[i]];
        const float* const first = out;
        out = layout != nullptr && is_text ? input.encode_as_index(value, out)
                                           : input.encode(value, out);
        if (!std::isfinite(*first)) reject_value(table, rows[row], i);
        if (out_of_fold.empty() || out_of_fold[i].empty()) continue;
        for (Index j = 0, count = std::ssize(input.effects); j < count; ++j) {
          const float effect = out_of_fold[i][rows[row] * count + j];
          if (!std::isnan(effect)) out[j - count] = static_cast<float>(input.weight * effect);
        }
      }
    });
  };
  std::visit(encode_from, table.values);
  table.storage->check_unchanged();
  return buffer;
}

std::vector<double> Preprocessor::truth_of(const Table& table, std::span<const Index> rows) const {
  check_columns(table, targets.size(), "target");
  if (task == Task::classification) return classes_in(*this, table, rows);
  std::vector<double> truth(rows.size() * targets.size());
  constexpr Index block = 128;  // so few rows that their columns stay in the cache
  for (Index first = 0; first < std::ssize(rows); first += block) {
    const auto part = rows.subspan(first, std::min(block, std::ssize(rows) - first));
    for (Index i = 0; i < table.columns(); ++i) {
      Index row = first;
      for (const double value : target_numbers(table, i, part, label_map, rules)) {
        if (std::isnan(value)) reject("{}: has no value", table.place(rows[row], i));
        if (task == Task::multilabel && value != 0 && value != 1) {
          reject("{}: a multilabel target must be 0 or 1, but is {}", table.place(rows[row], i),
                 value);
        }
        truth[row++ * table.columns() + i] = value;
      }
    }
  }
  return truth;
}

std::vector<double> Preprocessor::weights_of(const Table& table, std::span<const Index> rows,
                                             std::span<const double> truth) const {
  const bool by_row = weight && table.columns() > 0;
  std::vector<double> weights(by_row || !class_weights.empty() ? rows.size() : 0, 1);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (by_row && !(table(rows[i], 0) >= 0)) {
      reject("{}: a weight must be a number from 0 up", table.place(rows[i], 0));
    }
    if (by_row) weights[i] = table(rows[i], 0) * weight->scale;
    if (!class_weights.empty()) weights[i] *= class_weights[static_cast<std::size_t>(truth[i])];
  }
  return weights;
}

Dataset Preprocessor::encode(const Samples& samples, std::span<const Index> rows, Threads threads,
                             Storage storage, const OutOfFoldEffects& out_of_fold) const {
  check_columns(samples.inputs, inputs.size(), "input");
  std::optional<Values> unchanged = scales_inputs() ? std::nullopt : borrowed(samples.inputs, rows);
  const auto layout = storage == Storage::dense ? nullptr : compact_layout(*this, std::ssize(rows));
  Dataset dataset{
      .inputs = unchanged ? std::move(*unchanged)
                          : encode_inputs(samples.inputs, rows, threads, layout.get(), out_of_fold),
      .truth = truth_of(samples.targets, rows),
      .one_hot = layout};
  samples.targets.storage->check_unchanged();
  const std::vector<double> weights = weights_of(samples.weights, rows, dataset.truth);
  if (!weights.empty()) dataset.weights = narrowed<float>(weights, 1);
  if (task == Task::classification) {
    dataset.targets = narrowed<std::int32_t>(dataset.truth, 1);
    return dataset;
  }
  const Index columns = std::ssize(targets);
  std::vector<double> scaled = dataset.truth;
  for (Index i = 0; i < std::ssize(scaled); ++i) {
    scaled[i] = (scaled[i] - targets[i % columns].offset) * targets[i % columns].scale;
    if (!std::isfinite(static_cast<float>(scaled[i]))) {
      reject_value(samples.targets, rows[i / columns], i % columns);
    }
  }
  dataset.targets = narrowed<float>(scaled, columns);
  return dataset;
}

bool Preprocessor::scales_inputs() const {
  return std::ranges::any_of(inputs, [](const Input& input) {
    return input.kind == Kind::text || input.width() > 1 || input.soft_clip > 0 ||
           input.offset != 0 || input.scale != 1;
  });
}

bool Preprocessor::changes_nothing() const {
  const auto is_plain = [](const Column& target) {
    return target.offset == 0 && target.scale == 1;
  };
  const auto is_index = [](const std::string& label, Index i) { return number_in(label) == i; };
  return !scales_inputs() && std::ranges::all_of(targets, is_plain) && label_map.empty() &&
         !weight && class_weights.empty() &&
         std::ranges::equal(labels, all_rows(std::ssize(labels)), is_index);
}

std::vector<std::string> Preprocessor::gap_marks() const {
  return missing.value_or(usual_gap_marks());
}

std::vector<std::string> Preprocessor::output_names() const {
  if (quantiles.empty()) return task == Task::classification ? labels : names_of(targets);
  std::vector<std::string> names;
  for (const Column& target : targets) {
    for (const double quantile : quantiles)
      names.push_back(fmt::format("{}_q{}", target.name, quantile));
  }
  return names;
}

Dataset to_device(Stream& stream, Dataset dataset) {
  if (!stream.device().is_cuda()) return dataset;
  if (const auto layout = std::exchange(dataset.one_hot, nullptr)) {
    dataset.inputs = expand_on_device(stream, dataset.inputs.view(), *layout);
  }
  for (Values* part : {&dataset.inputs, &dataset.targets, &dataset.weights}) {
    if (part->view().empty() || part->view().device.is_cuda()) continue;
    const ConstView host = part->view();
    Buffer copy(stream.device(), host.scalar, host.rows, host.columns);
    transfer(stream, copy.view(), host);
    stream.synchronize();
    part->check_unchanged();
    *part = std::move(copy);
  }
  return dataset;
}

}  // namespace matchstick::detail
