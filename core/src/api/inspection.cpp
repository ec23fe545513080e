#include "core/internal/inspection.hpp"

#include <algorithm>
#include <set>

#include "core/internal/training.hpp"
#include "core/src/api/reading_settings.hpp"
#include "core/src/config/json.hpp"
#include "core/src/preprocess/fitting.hpp"
#include "core/src/preprocess/sources.hpp"
#include "core/src/table/profile.hpp"

namespace matchstick::detail {
namespace {

/// Lists the levels with their shares, commonest first.
std::string balance_of(const Levels& levels) {
  const std::vector<Index>& counts = levels.counts;
  std::vector<Index> order = all_rows(std::ssize(counts));
  std::ranges::sort(order, {}, [&](Index level) { return std::pair(-counts[level], level); });
  std::vector<std::string> shares;
  shares.reserve(order.size());
  for (const Index level : order) {
    shares.push_back(fmt::format("{} {:.3g}%", in_quotes(levels.names[level]),
                                 100.0 * counts[level] / std::ssize(levels.codes)));
  }
  return brief_list(shares);
}

/// Gives the shares of a column's values if they are text or few, and otherwise their range.
std::string describe_values(const Table& table, Index column, std::span<const Index> rows,
                            const std::vector<double>& values, std::size_t max_shown) {
  const Field& field = table.fields[column];
  std::set<double> first_values;
  for (auto value = values.begin(); value != values.end() && first_values.size() <= max_shown;
       ++value) {
    first_values.insert(*value);
  }
  if (first_values.size() == 1 && field.kind == Kind::number) {
    return "constant: " + field.spelling(values[0]);
  }
  if (field.kind == Kind::text ||
      (field.kind == Kind::number && first_values.size() <= max_shown)) {
    return balance_of(levels_of(table, column, rows));
  }
  if (values.empty()) return "";
  const auto text = field.kind != Kind::date        ? number_text
                    : field.notation.is_time_of_day ? time_text
                                                    : date_text;
  return text(std::ranges::min(values)) + " to " + text(std::ranges::max(values));
}

std::string type_name(Kind kind) {
  if (kind == Kind::text) return "text";
  return kind == Kind::date ? "date" : "number";
}

}  // namespace

TableDescription inspect_file(const std::string& file, const std::vector<std::string>& changes) {
  DataSettings data =
      reading_settings(file, {}, changes, {"target", "categorical", "ignore", "group"});
  TableReader reader = open_training(data);
  std::vector<Index> targets = positions_of(reader, data.target, "data.target");
  if (targets.empty() && reader.dialect()) targets = {reader.columns() - 1};
  const std::vector<Index> ignored = positions_of(reader, data.ignore, "data.ignore");
  const std::optional<Index> group = group_position(reader, data, targets);
  std::vector<Request> requests = guessing_requests(reader, data, ignored);
  for (Request& request : requests) {
    const bool is_target =
        !data.target.empty() && std::ranges::count(targets, request.position) > 0;
    if (is_target && request.reading == Reading::guess) request.reading = Reading::label;
  }
  Table table = reader.read(requests);
  const std::vector<Index> rows = all_rows(table.rows);

  const auto reference = [&](Index position) {
    return table.has_header ? Json(reader.names()[position]) : Json(position);
  };
  TableDescription description{
      .overview = fmt::format("{}: {} of {}, {}", table.source, counted(table.rows, "row"),
                              counted(reader.columns(), "column"),
                              reader.dialect() ? describe(*reader.dialect()) : "an array"),
      .target_is_guessed = data.target.empty() && !targets.empty()};
  for (const std::string& note : reader.notes()) description.overview += "\n" + note;
  Json ignore = Json::array();
  std::ranges::transform(ignored, std::back_inserter(ignore), reference);
  std::vector<Index> input_columns;
  std::vector<Index> target_columns;
  for (Index i = 0; i < table.columns(); ++i) {
    const Field& field = table.fields[i];
    const bool is_target = std::ranges::count(targets, field.position) > 0;
    const bool is_group = field.position == group;
    if (!is_group) (is_target ? target_columns : input_columns).push_back(i);
    const std::vector<double> values = present_values(table, i, rows);
    const std::optional<std::string> useless =
        is_target || is_group || field.categorical || table.is_array()
            ? std::nullopt
            : why_useless(table, i, rows);
    description.columns.push_back(
        {field.name, type_name(field.kind), table.rows - std::ssize(values),
         is_group  ? fmt::format("the group: {} values", levels_of(table, i, rows).names.size())
         : useless ? "left out: " + *useless
                   : describe_values(table, i, rows, values, is_target ? 20 : 2)});
    if (useless) ignore.push_back(reference(field.position));
  }
  if (!target_columns.empty() && !input_columns.empty() && table.rows > 0) {
    description.decisions = preview_fit(
        data, {table.select_columns(input_columns), table.select_columns(target_columns)});
  }

  Json config = parse_json(config_for_table(file, changes).json());
  if (targets.empty()) {
    config["data"]["train"] = {{"inputs", config["data"]["train"]}, {"targets", "TARGETS.npy"}};
  } else if (data.target.empty()) {
    config["data"]["target"] = reference(targets[0]);
  }
  if (!ignore.empty()) config["data"]["ignore"] = ignore;
  description.starter_config = config.dump(2);
  return description;
}

}  // namespace matchstick::detail
