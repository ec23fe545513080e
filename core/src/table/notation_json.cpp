#include "core/src/table/notation_json.hpp"

namespace matchstick::detail {

Json notation_json(const Notation& notation) {
  Json json = Json::object();
  if (notation.encoding) json["encoding"] = *notation.encoding;
  if (notation.decimal) json["decimal"] = std::string(1, *notation.decimal);
  if (notation.repeats_names) json["repeats_names"] = true;
  for (const auto& [name, column] : notation.columns) {
    Json entry{{"name", name}};
    if (!column.unit.empty()) entry["unit"] = column.unit;
    if (column.date_order) entry["date_order"] = name_of(*column.date_order);
    if (column.is_time_of_day) entry["time_of_day"] = true;
    json["columns"].push_back(std::move(entry));
  }
  return json;
}

Notation read_notation(const JsonNode& block) {
  const auto is_set = [](const std::optional<JsonNode>& node) {
    return node && node->json() == true;
  };
  Notation notation{.repeats_names = is_set(block.find("repeats_names"))};
  if (const auto node = block.find("encoding")) notation.encoding = node->text();
  if (const auto node = block.find("decimal")) notation.decimal = node->text({".", ","})[0];
  const std::optional<JsonNode> columns = block.find("columns");
  for (const JsonNode& entry : columns ? columns->items() : std::vector<JsonNode>()) {
    ColumnNotation& column = notation.columns[entry.at("name").text()];
    if (const auto node = entry.find("unit")) column.unit = node->text();
    if (const auto node = entry.find("date_order")) {
      column.date_order = date_order_named(node->text(date_order_names()));
    }
    column.is_time_of_day = is_set(entry.find("time_of_day"));
  }
  return notation;
}

}  // namespace matchstick::detail
