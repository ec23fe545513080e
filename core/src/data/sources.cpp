#include "core/src/data/sources.hpp"

#include <algorithm>

namespace matchstick::detail {
namespace {

bool has(const std::vector<Index>& positions, Index position) {
  return std::ranges::count(positions, position) > 0;
}

std::vector<Index> all_but(Index count, const std::vector<Index>& positions) {
  std::vector<Index> others = all_rows(count);
  std::erase_if(others, [&](Index position) { return has(positions, position); });
  return others;
}

template <class Placed>
std::vector<Index> training_positions(const std::vector<Placed>& columns) {
  std::vector<Index> positions;
  std::ranges::transform(columns, std::back_inserter(positions), &Placed::position);
  return positions;
}

bool goes_by_name(const TableReader& reader, const Preprocessor& preprocessor) {
  return reader.has_header() && preprocessor.has_header;
}

Reading target_reading(const Preprocessor& preprocessor) {
  const bool text = preprocessor.task == Task::classification || !preprocessor.label_map.empty();
  return text ? Reading::text : Reading::label;
}

/// Only the marks of a gap carry over from training. The rest is found afresh in each file.
Dialect dialect_for(const Source& source, const Preprocessor& preprocessor) {
  Dialect dialect = source.dialect;
  if (!dialect.missing) dialect.missing = preprocessor.missing;
  return dialect;
}

void record_dialect(Source& source, const TableReader& reader) {
  if (source.targets.empty() && reader.dialect()) source.dialect = *reader.dialect();
}

/// For a file that can't go by name, the training table's columns that it has: all of them, all but
/// the targets, or just the inputs.
std::vector<Index> unnamed_layout(const TableReader& reader, const Preprocessor& preprocessor,
                                  bool with_targets) {
  const Index count = preprocessor.table_columns;
  const std::vector<Index> inputs = training_positions(preprocessor.inputs);
  std::vector<std::vector<Index>> layouts{all_rows(count)};
  if (!with_targets) {
    layouts.push_back(all_but(count, training_positions(preprocessor.targets)));
    layouts.push_back(inputs);
  }
  std::erase_if(layouts, [&](const auto& layout) { return !reader.may_have(std::ssize(layout)); });
  if (layouts.empty() || (with_targets && preprocessor.targets[0].position < 0)) {
    reject(
        "{}: its {} columns aren't those of the training data, which has {}, with {} for the "
        "model{}",
        reader.source(), reader.columns(), count, counted(std::ssize(inputs), "input"),
        with_targets ? "; if the targets are in a file of their own, name it too" : "");
  }
  const auto last_input = [&](const std::vector<Index>& layout) {
    return std::ranges::find(layout, inputs.back()) - layout.begin();
  };
  if (last_input(layouts.front()) != last_input(layouts.back())) {
    reject(
        "{}: its rows end in a separator, which may or may not be a gap; remove it, or add a "
        "header",
        reader.source());
  }
  return layouts.front();
}

/// The requests are for the inputs, then for `targets` columns of targets, and then for any
/// weights.
Samples read_parts(TableReader& reader, const std::vector<Request>& requests, Index inputs,
                   Index targets, const std::optional<Table>& own_targets) {
  const Table table = reader.read(requests);
  Samples samples =
      pair_up(table.slice_columns(0, inputs),
              own_targets ? *own_targets : table.slice_columns(inputs, inputs + targets));
  samples.weights = table.slice_columns(inputs + targets, table.columns());
  return samples;
}

/// A file of targets alone may have names where the inputs have none.
Table read_own_targets(const Source& source, const Preprocessor& preprocessor) {
  const std::vector<std::string> names = names_of(preprocessor.targets);
  TableReader reader(source.targets, dialect_for(source, preprocessor), names);
  const bool shares_a_name =
      std::ranges::any_of(names, [&](const auto& name) { return reader.find(name).has_value(); });
  if (!reader.has_header() || reader.columns() == 1 ||
      !(preprocessor.has_header || shares_a_name)) {
    return reader.read_all(target_reading(preprocessor));
  }
  std::vector<Request> requests;
  requests.reserve(names.size());
  for (const std::string& name : names) {
    requests.push_back(
        {reader.position_of(name, "a target of the model"), target_reading(preprocessor)});
  }
  return reader.read(requests);
}

Samples read_fitted(TableReader& reader, const Source& source, const Preprocessor& preprocessor) {
  const bool by_name = goes_by_name(reader, preprocessor);
  const bool with_targets = source.targets.empty();
  const std::vector<Index> layout =
      by_name ? std::vector<Index>() : unnamed_layout(reader, preprocessor, with_targets);
  std::vector<Request> requests = input_requests(reader, preprocessor);
  const Index targets = with_targets ? std::ssize(preprocessor.targets) : 0;
  for (const Column& target : std::span(preprocessor.targets).first(targets)) {
    requests.push_back(
        {by_name ? reader.position_of(target.name, "a target of the model") : target.position,
         target_reading(preprocessor)});
  }
  if (const std::optional<Column>& weight = preprocessor.weight) {
    const Index position = by_name ? reader.find(weight->name).value_or(-1)
                           : has(layout, weight->position)
                               ? std::ranges::find(layout, weight->position) - layout.begin()
                               : -1;
    if (position >= 0) requests.push_back({position, Reading::number});
  }
  return read_parts(
      reader, requests, std::ssize(preprocessor.inputs), targets,
      with_targets ? std::nullopt : std::optional(read_own_targets(source, preprocessor)));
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

/// Makes the columns at `positions` a fitted preprocessor's targets.
void move_targets(Preprocessor& preprocessor, const TableReader& reader,
                  const std::vector<Index>& positions) {
  std::vector<Column>& targets = preprocessor.targets;
  if (positions.size() != targets.size()) {
    reject("data.target: names {}, but the model in model.weights has {}",
           counted(std::ssize(positions), "column"), targets.size());
  }
  if (goes_by_name(reader, preprocessor)) {
    const bool same = std::ranges::all_of(targets, [&](const Column& target) {
      return has(positions, reader.find(target.name).value_or(-1));
    });
    for (std::size_t i = 0; !same && i < targets.size(); ++i) {
      targets[i].name = reader.names()[positions[i]];
    }
    return;
  }
  const std::vector<Index> before =
      all_but(preprocessor.table_columns, training_positions(targets));
  preprocessor.table_columns = std::ssize(before) + std::ssize(targets);
  const std::vector<Index> after = all_but(preprocessor.table_columns, positions);
  for (Input& input : preprocessor.inputs) {
    input.position = after[std::ranges::lower_bound(before, input.position) - before.begin()];
  }
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].position = positions[i];
}

}  // namespace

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
      column = digits && !reader.find(*name) ? std::stoll(*name) : reader.position_of(*name, key);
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

TableReader open_training(DataSettings& data) {
  std::vector<std::string> names;
  for (const ColumnReference& column : data.target) {
    const auto* name = std::get_if<std::string>(&column);
    if (name != nullptr && !number_in(*name)) names.push_back(*name);  // a row may have a number
  }
  TableReader reader(data.train->path, data.train->dialect, names);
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
  preprocessor.missing = source.dialect.missing;
  TableReader reader = open_training(data);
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

  std::vector<Request> requests = guessing_requests(reader, data, not_inputs);
  const Index inputs = std::ssize(requests);
  if (!data.task && targets.size() == 1 && has(categorical, targets[0])) {
    data.task = Task::classification;
  }
  const Reading reading =
      data.task == Task::classification || !data.label_map.empty() ? Reading::text : Reading::label;
  for (const Index position : targets) requests.push_back({position, reading});
  if (preprocessor.weight) requests.push_back({preprocessor.weight->position, Reading::number});
  std::optional<Table> own_targets;
  if (targets.empty()) own_targets = TableReader(source.targets, source.dialect).read_all(reading);
  return read_parts(reader, requests, inputs, std::ssize(targets), own_targets);
}

Samples read_training_again(DataSettings& data, Preprocessor& preprocessor) {
  Source& source = *data.train;
  if (source.dialect.missing) preprocessor.missing = source.dialect.missing;
  source.dialect.missing = preprocessor.missing;
  TableReader reader = data.target.empty() ? open_for(source, preprocessor) : open_training(data);
  record_dialect(source, reader);
  const std::vector<Index> targets = target_positions(reader, data);
  if (!targets.empty()) move_targets(preprocessor, reader, targets);
  preprocessor.weight = weight_column(reader, data, targets);
  if (preprocessor.weight && goes_by_name(reader, preprocessor)) preprocessor.weight->position = -1;
  return read_fitted(reader, source, preprocessor);
}

TableReader open_for(const Source& source, const Preprocessor& preprocessor) {
  return {source.path, dialect_for(source, preprocessor),
          preprocessor.has_header ? names_of(preprocessor.inputs) : std::vector<std::string>()};
}

std::vector<Request> input_requests(const TableReader& reader, const Preprocessor& preprocessor) {
  const bool by_name = goes_by_name(reader, preprocessor);
  const std::vector<Index> layout =
      by_name ? std::vector<Index>() : unnamed_layout(reader, preprocessor, false);
  std::vector<Request> requests;
  requests.reserve(preprocessor.inputs.size());
  for (const Input& input : preprocessor.inputs) {
    requests.push_back({by_name ? reader.position_of(input.name, "an input of the model")
                                : std::ranges::lower_bound(layout, input.position) - layout.begin(),
                        reading_of(input.kind)});
  }
  return requests;
}

Samples read_samples(Source& source, const Preprocessor& preprocessor) {
  TableReader reader = open_for(source, preprocessor);
  record_dialect(source, reader);
  return read_fitted(reader, source, preprocessor);
}

}  // namespace matchstick::detail
