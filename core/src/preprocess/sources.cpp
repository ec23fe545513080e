#include "core/src/preprocess/sources.hpp"

#include <algorithm>

namespace matchstick::detail {
namespace {

Notation notation_of(const TableReader& reader, const Samples& samples) {
  Notation notation = reader.notation();
  for (const Table* table : {&samples.inputs, &samples.targets, &samples.weights}) {
    for (const Field& field : table->fields) {
      if (field.notation != ColumnNotation()) notation.columns.emplace(field.name, field.notation);
    }
  }
  return notation;
}

}  // namespace

bool has(const std::vector<Index>& positions, Index position) {
  return std::ranges::count(positions, position) > 0;
}

std::vector<Index> all_but(Index count, const std::vector<Index>& positions) {
  std::vector<Index> others = all_rows(count);
  std::erase_if(others, [&](Index position) { return has(positions, position); });
  return others;
}

void record_dialect(Source& source, const TableReader& reader) {
  if (!source.targets.empty()) return;
  if (source.frame && source.frame->has_names && !source.dialect.missing)
    source.dialect.missing = usual_gap_marks();
  source.dialect = reader.dialect().value_or(Dialect{.missing = source.dialect.missing});
}

Samples read_targets(TableReader& reader, const std::vector<Request>& requests) {
  return {.targets = reader.read(requests), .notes = reader.notes()};
}

Samples read_parts(TableReader& reader, std::vector<Request> requests, Index inputs, Index targets,
                   const std::optional<Samples>& own_targets, std::optional<Index> group) {
  const Index ungrouped = std::ssize(requests);
  if (group) requests.push_back({*group, Reading::text});
  const Table table = reader.read(requests);
  Samples samples =
      pair_up(table.slice_columns(0, inputs),
              own_targets ? own_targets->targets : table.slice_columns(inputs, inputs + targets));
  samples.weights = table.slice_columns(inputs + targets, ungrouped);
  samples.groups = table.slice_columns(ungrouped, table.columns());
  samples.notes = reader.notes();
  if (own_targets) std::ranges::copy(own_targets->notes, std::back_inserter(samples.notes));
  return samples;
}

std::vector<Index> target_positions(const TableReader& reader, const DataSettings& data) {
  if (!data.train->targets.empty() && !data.target.empty()) {
    reject("data.target: is for tables, but data.train has its own targets");
  }
  return positions_of(reader, data.target, "data.target");
}

std::optional<Column> weight_column(const TableReader& reader, const DataSettings& data,
                                    const std::vector<Index>& targets) {
  if (!data.weight) return std::nullopt;
  const Index position = positions_of(reader, {&*data.weight, 1}, "data.weight")[0];
  if (has(targets, position)) reject("data.weight: names a target");
  return Column{.name = reader.names()[position], .position = position};
}

std::optional<Index> group_position(const TableReader& reader, const DataSettings& data,
                                    const std::vector<Index>& targets) {
  if (!data.group) return std::nullopt;
  const Index position = positions_of(reader, {&*data.group, 1}, "data.group")[0];
  if (has(targets, position)) reject("data.group: names a target");
  return position;
}

Samples pair_up(Table inputs, Table targets) {
  if (inputs.rows == 0) {
    reject("{}: has no rows{}", inputs.source,
           inputs.has_header ? "; if its one line is a row, set data.header to false" : "");
  }
  if (inputs.columns() == 0) reject("{}: has no input columns", inputs.source);
  if (targets.columns() == 0) reject("{}: has no columns", targets.source);
  if (inputs.rows != targets.rows) {
    reject("there are {} rows in {}, but {} in {}", inputs.rows, inputs.source, targets.rows,
           targets.source);
  }
  return {std::move(inputs), std::move(targets)};
}

std::vector<Index> positions_of(const TableReader& reader, std::span<const ColumnReference> columns,
                                std::string_view key) {
  std::vector<Index> positions;
  for (ColumnReference column : columns) {
    if (const auto* name = std::get_if<std::string>(&column)) {
      const bool digits = !name->empty() && name->size() < 10 &&
                          name->find_first_not_of("0123456789") == std::string::npos;
      if (!digits && !reader.has_header()) {
        reject(
            "{}: {} has no header, so give an index from 0 in place of {}, or set data.header to "
            "true",
            key, reader.source(), in_quotes(*name));
      }
      column = digits && !reader.column_names().find(*name)
                   ? std::stoll(*name)
                   : reader.column_names().position_of(*name, key);
    }
    const Index position = std::get<Index>(column);
    if (position >= reader.columns()) {
      reject("{}: is {}, but the columns of {} run from 0 to {}{}", key, position, reader.source(),
             reader.columns() - 1, reader.has_header() ? "" : "; see data.header");
    }
    if (has(positions, position)) {
      reject("{}: names the column {} twice", key, in_quotes(reader.names()[position]));
    }
    positions.push_back(position);
  }
  return positions;
}

TableReader open_training(DataSettings& data, const Notation& trained) {
  std::vector<std::string> names;
  for (const ColumnReference& column : data.target) {
    const auto* name = std::get_if<std::string>(&column);
    if (name != nullptr && !number_in(*name)) names.push_back(*name);  // a row may have a number
  }
  TableReader reader(*data.train, data.train->dialect, names, trained);
  record_dialect(*data.train, reader);
  return reader;
}

std::vector<Request> guessing_requests(const TableReader& reader, const DataSettings& data,
                                       const std::vector<Index>& left_out) {
  const std::vector<Index> categorical = positions_of(reader, data.categorical, "data.categorical");
  std::vector<Request> requests;
  for (const Index position : all_but(reader.columns(), left_out)) {
    requests.push_back({position, has(categorical, position) ? Reading::text : Reading::guess});
  }
  return requests;
}

Samples read_training(DataSettings& data, Preprocessor& preprocessor) {
  const Source& source = *data.train;
  TableReader reader = open_training(data);
  preprocessor.missing = source.dialect.missing;
  if (source.targets.empty() && data.target.empty()) {
    reject("data.target: is missing; name the column of {} to predict", reader.source());
  }
  const std::vector<Index> targets = target_positions(reader, data);
  const std::vector<Index> categorical = positions_of(reader, data.categorical, "data.categorical");
  std::vector<Index> not_inputs = positions_of(reader, data.ignore, "data.ignore");
  not_inputs.insert(not_inputs.end(), targets.begin(), targets.end());
  preprocessor.has_header = reader.has_header();
  preprocessor.table_columns = reader.columns();
  preprocessor.weight = weight_column(reader, data, targets);
  if (preprocessor.weight) not_inputs.push_back(preprocessor.weight->position);
  const std::optional<Index> group = group_position(reader, data, targets);
  if (group) not_inputs.push_back(*group);

  std::vector<Request> requests = guessing_requests(reader, data, not_inputs);
  const Index inputs = std::ssize(requests);
  if (!data.task && targets.size() == 1 && has(categorical, targets[0])) {
    data.task = Task::classification;
  }
  const Reading reading =
      data.task == Task::classification || !data.label_map.empty() ? Reading::text : Reading::label;
  for (const Index position : targets) requests.push_back({position, reading});
  if (preprocessor.weight) requests.push_back({preprocessor.weight->position, Reading::number});
  std::optional<Samples> own_targets;
  if (targets.empty()) {
    TableReader target_reader(source.targets, source.dialect);
    own_targets = read_targets(target_reader, target_reader.request_all(reading));
  }
  Samples samples = read_parts(reader, requests, inputs, std::ssize(targets), own_targets, group);
  record_dialect(*data.train, reader);  // A late row may have shown the decimal mark.
  preprocessor.notation = notation_of(reader, samples);
  // The config names the encoding of each of its files, so these don't take the training file's.
  for (std::optional<Source>* other : {&data.validation, &data.test}) {
    if (*other && !(*other)->dialect.encoding) (*other)->dialect.encoding = Dialect::usual_encoding;
  }
  return samples;
}

}  // namespace matchstick::detail
