#include "core/src/data/sources.hpp"

#include <algorithm>

#include "core/src/data/arrays.hpp"
#include "core/src/data/csv.hpp"
#include "core/src/files.hpp"
#include "layers/src/options.hpp"

namespace matchstick::detail {
namespace {

/// The format comes from the file's first bytes, not from its name.
Table read_table(const std::filesystem::path& file, const CsvOptions& options) {
  const std::string bytes = read_file(file);
  if (is_npy(bytes)) return parse_npy(bytes, file);
  if (is_idx(bytes)) return parse_idx(bytes, file);
  return parse_csv(bytes, file, options);
}

Index position_of(const Table& table, const std::string& name, std::string_view path) {
  const auto found = std::ranges::find(table.names, name);
  if (found == table.names.end()) {
    reject_unknown(path, name, "a column of " + table.source, table.names);
  }
  return found - table.names.begin();
}

Table without_columns(const Table& table, const std::vector<Index>& positions) {
  std::vector<Index> others = all_rows(table.columns());
  std::erase_if(others, [&](Index column) { return std::ranges::count(positions, column) > 0; });
  return table.select_columns(others);
}

Table by_name(const Table& table, const std::vector<Column>& columns, std::string_view role) {
  std::vector<Index> positions;
  positions.reserve(columns.size());
  for (const Column& column : columns) positions.push_back(position_of(table, column.name, role));
  return table.select_columns(positions);
}

CsvOptions options_for(const Source& source, const std::vector<Column>& columns,
                       const Preprocessor& preprocessor) {
  return {source.header, preprocessor.has_header ? names_of(columns) : std::vector<std::string>()};
}

bool has_names_for(const Table& table, const Preprocessor& preprocessor) {
  return table.has_header && preprocessor.has_header;
}

/// Whether a table without names is as wide as the training table, targets included.
bool is_full_width(const Table& table, const Preprocessor& preprocessor) {
  const std::vector<Index>& positions = preprocessor.target_positions;
  return !positions.empty() &&
         table.columns() == std::ssize(preprocessor.inputs) + std::ssize(positions);
}

Table inputs_in(Table table, const Preprocessor& preprocessor) {
  if (has_names_for(table, preprocessor)) {
    return by_name(table, preprocessor.inputs, "an input of the model");
  }
  if (is_full_width(table, preprocessor)) {
    return without_columns(table, preprocessor.target_positions);
  }
  return table;
}

/// For a table of targets alone, which may have names where the inputs have none.
Table targets_in(Table table, const Preprocessor& preprocessor) {
  const bool shares_a_name = std::ranges::any_of(preprocessor.targets, [&](const Column& target) {
    return std::ranges::count(table.names, target.name) > 0;
  });
  if (table.has_header && table.columns() > 1 && (preprocessor.has_header || shares_a_name)) {
    return by_name(table, preprocessor.targets, "a target of the model");
  }
  return table;
}

std::vector<Index> target_positions(const Table& table,
                                    const std::vector<ColumnReference>& target) {
  if (target.empty())
    reject("data.target: is missing; name the column of {} to predict", table.source);
  std::vector<Index> positions;
  for (const ColumnReference& column : target) {
    const auto* name = std::get_if<std::string>(&column);
    if (name != nullptr && !table.has_header) {
      reject(R"(data.target: {} has no header, so give an index from 0 in place of "{}", or set )"
             "data.header to true",
             table.source, *name);
    }
    const Index position =
        name != nullptr ? position_of(table, *name, "data.target") : std::get<Index>(column);
    if (position >= table.columns()) {
      reject("data.target: is {}, but the columns of {} run from 0 to {}", position, table.source,
             table.columns() - 1);
    }
    if (std::ranges::count(positions, position) > 0) {
      reject(R"(data.target: names the column "{}" twice)", table.names[position]);
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

Samples pair_up(Table inputs, Table targets) {
  if (inputs.rows == 0) reject("{}: has no rows", inputs.source);
  if (inputs.columns() == 0) reject("{}: has no input columns", inputs.source);
  if (targets.columns() == 0) reject("{}: has no columns", targets.source);
  if (inputs.rows != targets.rows) {
    reject("there are {} rows in {}, but {} in {}", inputs.rows, inputs.source, targets.rows,
           targets.source);
  }
  return {std::move(inputs), std::move(targets)};
}

TrainingSamples read_training(Source& source, const std::vector<ColumnReference>& target) {
  CsvOptions options{source.header};
  for (const ColumnReference& column : target) {
    if (const auto* name = std::get_if<std::string>(&column))
      options.expected_names.push_back(*name);
  }
  Table table = read_table(source.path, options);
  if (!source.targets.empty()) {
    if (!target.empty()) reject("data.target: is for tables, but data.train has its own targets");
    return {pair_up(std::move(table), read_table(source.targets, {source.header})), {}};
  }
  source.header = table.has_header;
  std::vector<Index> positions = target_positions(table, target);
  return {pair_up(without_columns(table, positions), table.select_columns(positions)), positions};
}

Samples match_columns(Samples samples, const Preprocessor& preprocessor) {
  if (has_names_for(samples.inputs, preprocessor)) {
    samples.inputs = inputs_in(std::move(samples.inputs), preprocessor);
  }
  samples.targets = targets_in(std::move(samples.targets), preprocessor);
  return samples;
}

Samples read_samples(Source& source, const Preprocessor& preprocessor) {
  Table table = read_table(source.path, options_for(source, preprocessor.inputs, preprocessor));
  Table targets;
  if (!source.targets.empty()) {
    targets = read_table(source.targets, options_for(source, preprocessor.targets, preprocessor));
  } else if (has_names_for(table, preprocessor)) {
    targets = by_name(table, preprocessor.targets, "a target of the model");
  } else if (is_full_width(table, preprocessor)) {
    targets = table.select_columns(preprocessor.target_positions);
  } else {
    reject(
        "{}: its {} columns aren't those of the training data, with {} inputs and {} targets; if "
        "the targets are in a file of their own, name it too",
        table.source, table.columns(), preprocessor.inputs.size(), preprocessor.targets.size());
  }
  source.header = table.has_header;
  return pair_up(inputs_in(std::move(table), preprocessor),
                 targets_in(std::move(targets), preprocessor));
}

Table read_inputs(const Source& source, const Preprocessor& preprocessor) {
  return inputs_in(read_table(source.path, options_for(source, preprocessor.inputs, preprocessor)),
                   preprocessor);
}

}  // namespace matchstick::detail
