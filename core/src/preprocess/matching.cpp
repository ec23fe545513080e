#include "core/src/preprocess/matching.hpp"

#include <algorithm>
#include <set>

namespace matchstick::detail {
namespace {

template <class Placed>
std::vector<Index> training_positions(const std::vector<Placed>& columns) {
  std::vector<Index> positions;
  std::ranges::transform(columns, std::back_inserter(positions), &Placed::position);
  return positions;
}

bool goes_by_name(const TableReader& reader, const Preprocessor& preprocessor) {
  return reader.has_header() && preprocessor.has_header;
}

Request input_request(Index position, const Input& input, const Preprocessor& preprocessor) {
  Request request{position, reading_of(input.kind), &preprocessor.notation.of(input.name)};
  if (input.kind != Kind::text) return request;
  request.is_category = [&input](std::string_view cell) {
    return input.recorded_value(cell).value_or(-1) >= 0;
  };
  return request;
}

Request target_request(Index position, const Column& target, const Preprocessor& preprocessor) {
  Request request{position, Reading::label, &preprocessor.notation.of(target.name)};
  if (preprocessor.task != Task::classification && preprocessor.label_map.empty()) return request;
  request.reading = Reading::text;
  std::set<std::string> keys;
  for (const std::string& label : preprocessor.labels) keys.insert(normal_spelling(label));
  for (const auto& [key, label] : preprocessor.label_map) keys.insert(key);
  request.is_category = [keys](std::string_view cell) {
    return keys.contains(normal_spelling(cell));
  };
  return request;
}

/// A later file has the model's marks of a gap, unless its dialect has others.
Dialect dialect_for(const Source& source, const Preprocessor& preprocessor) {
  Dialect dialect = source.dialect;
  if (!dialect.missing) dialect.missing = preprocessor.missing;
  return dialect;
}

/// For a file that can't go by name, the training table's columns that it has: all of them, all but
/// the targets, or just the inputs.
std::vector<Index> unnamed_layout(const TableReader& reader, const Preprocessor& preprocessor,
                                  bool with_targets) {
  const Index count = preprocessor.table_columns;
  std::vector<Index> inputs = training_positions(preprocessor.inputs);
  std::ranges::sort(inputs);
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

std::vector<Index> unnamed_input_positions(const TableReader& reader,
                                           const Preprocessor& preprocessor) {
  const std::vector<Index> layout = unnamed_layout(reader, preprocessor, false);
  std::vector<Index> positions;
  for (const Input& input : preprocessor.inputs) {
    positions.push_back(std::ranges::lower_bound(layout, input.position) - layout.begin());
    if (!reader.has_header()) continue;
    const std::string& name = reader.names()[positions.back()];
    if (input.index.find(name) >= 0) {
      reject("{}: its header has the category {}, so it may be a row; set data.header to false",
             reader.source(), in_quotes(name));
    }
  }
  return positions;
}

/// A file of targets alone may have names where the inputs have none.
Samples read_own_targets(const Source& source, const Preprocessor& preprocessor) {
  const std::vector<std::string> names = names_of(preprocessor.targets);
  TableReader reader(source.targets, dialect_for(source, preprocessor), names,
                     preprocessor.notation);
  const bool shares_a_name = std::ranges::any_of(
      names, [&](const auto& name) { return reader.column_names().find(name).has_value(); });
  const bool by_name =
      reader.has_header() && reader.columns() > 1 && (preprocessor.has_header || shares_a_name);
  const std::vector<Index> positions =
      by_name ? reader.column_names().positions_of(names, "a target of the model")
              : all_rows(reader.columns());
  std::vector<Request> requests;
  for (const Index position : positions) {  // Too many columns are an error later on.
    const Column& target = preprocessor.targets[std::min(requests.size(), names.size() - 1)];
    requests.push_back(target_request(position, target, preprocessor));
  }
  return read_targets(reader, requests);
}

Samples read_fitted(TableReader& reader, Source& source, const Preprocessor& preprocessor,
                    std::optional<Index> group = {}) {
  const bool by_name = goes_by_name(reader, preprocessor);
  const bool with_targets = source.targets.empty();
  const std::vector<Index> layout =
      by_name ? std::vector<Index>() : unnamed_layout(reader, preprocessor, with_targets);
  std::vector<Request> requests = input_requests(reader, preprocessor);
  const Index targets = with_targets ? std::ssize(preprocessor.targets) : 0;
  for (const Column& target : std::span(preprocessor.targets).first(targets)) {
    const Index position =
        by_name ? reader.column_names().position_of(target.name, "a target of the model")
                : target.position;
    requests.push_back(target_request(position, target, preprocessor));
  }
  if (const std::optional<Column>& weight = preprocessor.weight) {
    const Index position = by_name ? reader.column_names().find(weight->name).value_or(-1)
                           : has(layout, weight->position)
                               ? std::ranges::find(layout, weight->position) - layout.begin()
                               : -1;
    if (position >= 0) requests.push_back({position, Reading::number});
  }
  Samples samples = read_parts(
      reader, requests, std::ssize(preprocessor.inputs), targets,
      with_targets ? std::nullopt : std::optional(read_own_targets(source, preprocessor)), group);
  record_dialect(source, reader);
  return samples;
}

/// Makes the columns at `positions` a fitted preprocessor's targets.
void move_targets(Preprocessor& preprocessor, const TableReader& reader,
                  const std::vector<Index>& positions) {
  std::vector<Column>& targets = preprocessor.targets;
  const std::vector<Index> before =
      all_but(preprocessor.table_columns, training_positions(targets));
  targets.resize(positions.size());
  if (goes_by_name(reader, preprocessor)) {
    const bool same = std::ranges::all_of(targets, [&](const Column& target) {
      return has(positions, reader.column_names().find(target.name).value_or(-1));
    });
    for (std::size_t i = 0; !same && i < targets.size(); ++i) {
      targets[i].name = reader.names()[positions[i]];
    }
    return;
  }
  preprocessor.table_columns = std::ssize(before) + std::ssize(targets);
  const std::vector<Index> after = all_but(preprocessor.table_columns, positions);
  for (Input& input : preprocessor.inputs) {
    input.position = after[std::ranges::lower_bound(before, input.position) - before.begin()];
  }
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].position = positions[i];
}

/// Makes a file with a header the training table, by which later files without one are matched.
void adopt_positions(Preprocessor& preprocessor, const TableReader& reader, bool has_targets) {
  const ColumnNames& names = reader.column_names();
  const std::vector<Index> inputs =
      names.positions_of(names_of(preprocessor.inputs), "an input of the model");
  for (std::size_t i = 0; i < inputs.size(); ++i) preprocessor.inputs[i].position = inputs[i];
  for (Column& target : preprocessor.targets) {
    target.position = has_targets ? names.position_of(target.name, "a target of the model") : -1;
    if (has(inputs, target.position)) {
      reject("data.target: {} is an input of the model in model.weights", in_quotes(target.name));
    }
  }
  preprocessor.table_columns = reader.columns();
}

}  // namespace

TableReader open_for(const Source& source, const Preprocessor& preprocessor) {
  return {source, dialect_for(source, preprocessor),
          preprocessor.has_header ? names_of(preprocessor.inputs) : std::vector<std::string>(),
          preprocessor.notation};
}

std::vector<Request> input_requests(const TableReader& reader, const Preprocessor& preprocessor) {
  const std::vector<Index> positions =
      goes_by_name(reader, preprocessor)
          ? reader.column_names().positions_of(names_of(preprocessor.inputs),
                                               "an input of the model")
          : unnamed_input_positions(reader, preprocessor);
  std::vector<Request> requests;
  requests.reserve(positions.size());
  for (const Input& input : preprocessor.inputs) {
    requests.push_back(input_request(positions[requests.size()], input, preprocessor));
  }
  return requests;
}

Samples read_samples(Source& source, const Preprocessor& preprocessor) {
  TableReader reader = open_for(source, preprocessor);
  return read_fitted(reader, source, preprocessor);
}

Samples read_training_again(DataSettings& data, Preprocessor& preprocessor, bool new_outputs) {
  Source& source = *data.train;
  if (source.dialect.missing) preprocessor.missing = source.dialect.missing;
  source.dialect.missing = preprocessor.missing;
  TableReader reader = data.target.empty() ? open_for(source, preprocessor)
                                           : open_training(data, preprocessor.notation);
  const std::vector<Index> targets = target_positions(reader, data);
  if (!targets.empty()) move_targets(preprocessor, reader, targets);
  for (const ColumnReference& column : data.ignore) {
    const auto* name = std::get_if<std::string>(&column);
    if (name != nullptr && std::ranges::count(preprocessor.inputs, *name, &Input::name) > 0) {
      reject("data.ignore: {} is an input of the model in model.weights", in_quotes(*name));
    }
  }
  if (new_outputs && !source.targets.empty()) {
    const TableReader target_reader(source.targets, source.dialect);
    preprocessor.targets.clear();
    for (const std::string& name : target_reader.names()) preprocessor.targets.push_back({name});
  }
  preprocessor.weight = weight_column(reader, data, targets);
  if (goes_by_name(reader, preprocessor)) {
    adopt_positions(preprocessor, reader, source.targets.empty());
  } else if (preprocessor.weight && preprocessor.weight->position == preprocessor.table_columns) {
    ++preprocessor.table_columns;  // The weights follow the columns that the model knows.
  }
  return read_fitted(reader, source, preprocessor, group_position(reader, data, targets));
}

}  // namespace matchstick::detail
