#include "core/src/data/preprocessor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {
namespace {

/// Calls `visit(values)` with a pointer to each of the rows, in the table's own type.
template <class Visit>
void for_rows(const Table& table, std::span<const Index> rows, const Visit& visit) {
  std::visit(
      [&](const auto& all) {
        for (const Index row : rows) visit(row, all.data() + row * table.columns());
      },
      table.values);
}

Buffer scaled(const Table& table, std::span<const Index> rows, const std::vector<Column>& columns) {
  std::vector<double> offsets;
  std::vector<double> scales;
  for (const Column& column : columns) {
    offsets.push_back(column.offset);
    scales.push_back(column.scale);
  }
  const Index width = table.columns();
  Buffer buffer({}, Scalar::float32, std::ssize(rows), width);
  auto* out = static_cast<float*>(buffer.view().data);
  for_rows(table, rows, [&](Index row, const auto* values) {
    int overflowed = 0;
    for (Index i = 0; i < width; ++i) {
      out[i] = static_cast<float>((values[i] - offsets[i]) * scales[i]);
      overflowed |= static_cast<int>(!std::isfinite(out[i]));
    }
    if (overflowed != 0) {
      const Index i =
          std::find_if(out, out + width, [](float x) { return !std::isfinite(x); }) - out;
      reject("{}: {} is too large for float32", table.place(row, i), values[i]);
    }
    out += width;
  });
  return buffer;
}

bool is_plain(const Column& column) { return column.offset == 0 && column.scale == 1; }

std::string label_text(double label) { return fmt::to_string(label + 0.0); }  // -0 is 0

Buffer class_indices(const Table& table, std::span<const Index> rows,
                     const std::vector<double>& labels) {
  Buffer buffer({}, Scalar::int32, std::ssize(rows), 1);
  auto* out = static_cast<std::int32_t*>(buffer.view().data);
  for (const Index row : rows) {
    const double label = table(row, 0);
    const auto found = std::ranges::lower_bound(labels, label);
    if (found == labels.end() || *found != label) {
      reject("{}: the label {} is not one of the model's {} classes, which run from {} to {}",
             table.place(row, 0), label, labels.size(), labels.front(), labels.back());
    }
    *out++ = static_cast<std::int32_t>(found - labels.begin());
  }
  return buffer;
}

}  // namespace

void Preprocessor::check_width(const Table& table) const {
  if (table.columns() != std::ssize(inputs)) {
    reject("{}: has {} input columns, but the model takes {}", table.source, table.columns(),
           inputs.size());
  }
}

void Preprocessor::check_shapes(const Samples& samples) const {
  check_width(samples.inputs);
  if (samples.targets.columns() != std::ssize(targets)) {
    reject("{}: has {} target columns, but the model takes {}", samples.targets.source,
           samples.targets.columns(), targets.size());
  }
}

Buffer Preprocessor::encode_inputs(const Table& table, std::span<const Index> rows) const {
  check_width(table);
  return scaled(table, rows, inputs);
}

Dataset Preprocessor::encode(const Samples& samples, std::span<const Index> rows) const {
  check_shapes(samples);
  Dataset dataset{encode_inputs(samples.inputs, rows)};
  const Table& table = samples.targets;
  if (task == Task::classification) {
    dataset.targets = class_indices(table, rows, labels);
    const auto* classes = static_cast<const std::int32_t*>(dataset.targets.view().data);
    dataset.truth.assign(classes, classes + rows.size());
    return dataset;
  }
  dataset.targets = scaled(table, rows, targets);
  for_rows(table, rows, [&](Index row, const auto* values) {
    for (Index i = 0; i < table.columns(); ++i) {
      if (task == Task::multilabel && values[i] != 0 && values[i] != 1) {
        reject("{}: a multilabel target must be 0 or 1, but is {}", table.place(row, i), values[i]);
      }
      dataset.truth.push_back(values[i]);
    }
  });
  return dataset;
}

bool Preprocessor::scales_inputs() const { return !std::ranges::all_of(inputs, is_plain); }

bool Preprocessor::changes_nothing() const {
  return !scales_inputs() && std::ranges::all_of(targets, is_plain) &&
         std::ranges::equal(labels, all_rows(std::ssize(labels)),
                            [](double label, Index i) { return label == static_cast<double>(i); });
}

std::vector<std::string> Preprocessor::output_names() const {
  if (task != Task::classification) return names_of(targets);
  std::vector<std::string> names;
  std::ranges::transform(labels, std::back_inserter(names), label_text);
  return names;
}

std::vector<std::string> names_of(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  return names;
}

Dataset to_device(Stream& stream, Dataset dataset) {
  if (!stream.device().is_cuda()) return dataset;
  for (Buffer* buffer : {&dataset.inputs, &dataset.targets, &dataset.weights}) {
    if (buffer->view().empty()) continue;
    const ConstView host = buffer->view();
    Buffer copy(stream.device(), host.scalar, host.rows, host.columns);
    transfer(stream, copy.view(), host);
    stream.synchronize();
    *buffer = std::move(copy);
  }
  return dataset;
}

std::vector<Column> plain_columns(const std::vector<std::string>& names) {
  std::vector<Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name});
  return columns;
}

std::vector<Column> standardized_columns(const Table& table, std::span<const Index> rows) {
  // Sums are of differences from the first row. So a constant column gives exactly 0, and one far
  // from 0 keeps its digits.
  std::vector<Column> columns = plain_columns(table.names);
  const auto count = static_cast<double>(rows.size());
  const auto mean_of = [&](const auto& term) {
    std::vector<double> sums(columns.size());
    for_rows(table, rows, [&](Index /*row*/, const auto* values) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += term(values[i] - columns[i].offset);
    });
    for (double& sum : sums) sum /= count;
    return sums;
  };
  for (Index i = 0; i < table.columns(); ++i) columns[i].offset = table(rows[0], i);
  const std::vector<double> shifts = mean_of([](double difference) { return difference; });
  for (Index i = 0; i < table.columns(); ++i) columns[i].offset += shifts[i];
  const std::vector<double> variances =
      mean_of([](double centered) { return centered * centered; });
  for (Index i = 0; i < table.columns(); ++i) {
    if (!std::isfinite(variances[i])) {
      reject(R"({}: the values of column "{}" are too large to scale)", table.source,
             table.names[i]);
    }
    columns[i].scale = variances[i] > 0 ? 1 / std::sqrt(variances[i]) : 0;
  }
  return columns;
}

}  // namespace matchstick::detail
