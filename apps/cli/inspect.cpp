#include <set>

#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/config/json.hpp"
#include "core/src/preprocess/sources.hpp"
#include "core/src/table/profile.hpp"

namespace matchstick::cli {
namespace {

using detail::Json;
using detail::Kind;
using detail::Table;

/// The levels with their shares, commonest first.
std::string balance_of(const detail::Levels& levels) {
  const std::vector<Index> counts = level_counts(levels);
  std::vector<Index> order = detail::all_rows(std::ssize(counts));
  std::ranges::sort(order, {}, [&](Index level) { return std::pair(-counts[level], level); });
  std::vector<std::string> shares;
  shares.reserve(order.size());
  for (const Index level : order) {
    shares.push_back(fmt::format("{} {:.3g}%", detail::in_quotes(levels.names[level]),
                                 100.0 * counts[level] / std::ssize(levels.codes)));
  }
  return detail::brief_list(shares);
}

struct Description {
  std::vector<std::string> cells;
  bool useless = false;
};

Description describe_column(const Table& table, Index column, std::span<const Index> rows,
                            bool is_target) {
  const detail::Field& field = table.fields[column];
  const std::vector<double> values = present_values(table, column, rows);
  const std::optional<std::string> reason = is_target || field.categorical || table.is_array()
                                                ? std::nullopt
                                                : why_useless(table, column, rows);
  const std::string type = field.kind == Kind::text   ? "text"
                           : field.kind == Kind::date ? "date"
                                                      : "number";
  const std::size_t max_shown = is_target ? 20 : 2;
  std::set<double> first_values;
  for (auto value = values.begin(); value != values.end() && first_values.size() <= max_shown;
       ++value) {
    first_values.insert(*value);
  }
  std::string content;
  if (reason) {
    content = "left out: " + *reason;
  } else if (first_values.size() == 1 && field.kind == Kind::number) {
    content = "constant: " + field.spelling(values[0]);
  } else if (field.kind == Kind::text ||
             (field.kind == Kind::number && first_values.size() <= max_shown)) {
    content = balance_of(levels_of(table, column, rows));
  } else if (!values.empty()) {
    const auto text = field.kind == Kind::date ? detail::date_text : detail::number_text;
    content = text(std::ranges::min(values)) + " to " + text(std::ranges::max(values));
  }
  return {{field.name, type, fmt::to_string(rows.size() - values.size()), content},
          reason.has_value()};
}

}  // namespace

int inspect(const Arguments& arguments) {
  detail::DataSettings data = arguments.data_settings({"target", "categorical", "ignore"});
  detail::TableReader reader = open_training(data);
  std::vector<Index> targets = positions_of(reader, data.target, "data.target");
  if (targets.empty() && reader.dialect()) targets = {reader.columns() - 1};
  const std::vector<Index> ignored = positions_of(reader, data.ignore, "data.ignore");
  Table table = reader.read(guessing_requests(reader, data, ignored));
  const std::vector<Index> rows = detail::all_rows(table.rows);

  const auto reference = [&](Index position) {
    return table.has_header ? Json(reader.names()[position]) : Json(position);
  };
  Json config = detail::parse_json(arguments.table_config(arguments.data).json());
  std::vector<std::vector<std::string>> lines{{"column", "type", "gaps", "values"}};
  Json ignore = Json::array();
  std::ranges::transform(ignored, std::back_inserter(ignore), reference);
  for (Index i = 0; i < table.columns(); ++i) {
    const Index position = table.fields[i].position;
    Description description =
        describe_column(table, i, rows, std::ranges::count(targets, position) > 0);
    lines.push_back(std::move(description.cells));
    if (description.useless) ignore.push_back(reference(position));
  }
  print(fmt::format("{}: {} of {}, {}\n\n{}\n", table.source, detail::counted(table.rows, "row"),
                    detail::counted(reader.columns(), "column"),
                    reader.dialect() ? describe(*reader.dialect()) : "an array",
                    aligned(lines, 2, 3)));

  if (targets.empty()) {
    config["data"]["train"] = {{"inputs", config["data"]["train"]}, {"targets", "TARGETS.npy"}};
  } else if (data.target.empty()) {
    config["data"]["target"] = reference(targets[0]);
  }
  if (!ignore.empty()) config["data"]["ignore"] = ignore;
  print(fmt::format(
      "// A starter config, to save in the working directory.{}\n{}\n",
      data.target.empty() && !targets.empty() ? " Its target is a guess; --target sets it." : "",
      config.dump(2)));
  return 0;
}

}  // namespace matchstick::cli
