// The value types of the `data` block.

#include <algorithm>

#include "core/src/config/key_types.hpp"
#include "core/src/support/category_key.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail::key_types {
namespace {

/// Reads each item of a list, or the single value that stands for a list of one.
template <class Read>
auto read_list(const JsonNode& node, const Read& read) {
  std::vector<decltype(read(node))> values;
  for (const JsonNode& item : node.json().is_array() ? node.items() : std::vector{node}) {
    values.push_back(read(item));
  }
  return values;
}

/// Reads an object whose names are labels.
template <class Read>
auto read_by_label(const JsonNode& node, Rules rules, std::string_view expected, const Read& read) {
  if (!node.json().is_object()) node.reject_type(expected);
  std::map<std::string, decltype(read(node))> values;
  for (const auto& member : node.json().items()) {
    if (!values.emplace(normal_spelling(member.key(), rules), read(node.at(member.key()))).second) {
      reject("{}: has the label {} twice", node.path(), Json(member.key()).dump());
    }
  }
  return values;
}

/// Reads text, a number, or true or false, as a table's cell would spell it.
std::string read_cell(const JsonNode& node) {
  if (node.json().is_structured()) node.reject_type("text or a number");
  return node.json().is_string() ? node.text() : node.json().dump();
}

ColumnReference read_column(const JsonNode& node) {
  if (node.json().is_string()) return node.text();
  if (!node.json().is_number()) node.reject_type("a column's name or index");
  return node.count();
}

template <class T>
Json value_json(const T& value) {
  return value;
}

Json value_json(const ColumnReference& column) {
  return std::visit([](const auto& plain) { return Json(plain); }, column);
}

Json value_json(const std::vector<ColumnReference>& columns) {
  Json list = Json::array();
  for (const ColumnReference& column : columns) list.push_back(value_json(column));
  return list;
}

template <class T>
Json value_json(const std::optional<T>& value) {
  return value ? value_json(*value) : Json();
}

/// Completes a type whose value `read` returns and `field` holds.
template <class T, class Read>
KeyType in_field(T DataSettings::* field, KeyType type, const Read& read) {
  type.read = [=](const JsonNode& node, Settings& settings) { settings.data.*field = read(node); };
  type.write = [=](const Settings& settings) { return value_json(settings.data.*field); };
  return type;
}

Source read_source(const JsonNode& node, const Settings& settings) {
  Source source{.dialect = settings.data.dialect};
  if (!node.json().is_object()) {
    source.path = node.file_path(settings.folder);
    return source;
  }
  const bool is_pair = node.json().contains("inputs") || node.json().contains("targets");
  std::vector<std::string> names = dialect_keys();
  names.insert(names.begin(), {"path", "inputs", "targets"});
  node.allow_keys({names.begin() + (is_pair ? 1 : 0), names.end()});
  source.path = node.at(is_pair ? "inputs" : "path").file_path(settings.folder);
  if (is_pair) source.targets = node.at("targets").file_path(settings.folder);
  for (const ConfigKey& key : config_keys()) {
    if (!key.type.read_dialect) continue;
    if (const auto own = node.find(std::string(key.name()))) {
      key.type.read_dialect(*own, source.dialect);
    }
  }
  return source;
}

Json source_json(const Source& source, const Settings& settings) {
  Json json = source.targets.empty() ? Json{{"path", source.path}}
                                     : Json{{"inputs", source.path}, {"targets", source.targets}};
  for (const ConfigKey& key : config_keys()) {
    if (!key.type.write_dialect) continue;
    const Json value = key.type.write_dialect(source.dialect);
    // "auto" is worth writing only where it overrides the `data` block's value.
    if (value.is_null() || (value == "auto" && !key.type.write(settings))) continue;
    json[std::string(key.name())] = value;
  }
  return json;
}

/// Makes the type of a key that both the `data` block and each source can have.
KeyType dialect_value(std::string_view schema, void (*read)(const JsonNode&, Dialect&),
                      Json (*write)(const Dialect&)) {
  return {
      .schema = schema,
      .default_value = write({}),
      .read = [=](const JsonNode& node, Settings& settings) { read(node, settings.data.dialect); },
      .write = [=](const Settings& settings) -> std::optional<Json> {
        if (write(settings.data.dialect) == write({})) return std::nullopt;
        return write(settings.data.dialect);
      },
      .read_dialect = read,
      .write_dialect = write};
}

Json character_or_auto(std::optional<char> character) {
  return character ? std::string(1, *character) : "auto";
}

std::optional<char> read_delimiter(const JsonNode& node) {
  const std::string text = node.text();
  if (text == "auto") return std::nullopt;
  if (text == "tab") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") != std::string::npos) {
    node.reject_type(R"(one character, "tab", "space" or "auto")");
  }
  return text[0];
}

Index read_line_number(const JsonNode& node) {
  const Index line = std::get<Index>(node.as({.fallback = 0}));
  if (line < 1 && line != Dialect::last_row)
    node.reject_type("a line from 1, or -1 for the last row");
  return line;
}

}  // namespace

KeyType source(std::optional<Source> DataSettings::* field) {
  return {.schema = R"({"$ref": "#/definitions/source"})",
          .read = [=](const JsonNode& node,
                      Settings& settings) { settings.data.*field = read_source(node, settings); },
          .write = [=](const Settings& settings) -> std::optional<Json> {
            if (!(settings.data.*field)) return std::nullopt;
            return source_json(*(settings.data.*field), settings);
          }};
}

KeyType share_or_source(double fallback) {
  const auto read = [](const JsonNode& node, Settings& settings) {
    if (node.json().is_boolean()) node.reject_type("a share, a file, or 0 for none");
    if (node.json().is_number()) {
      settings.data.validation_share = std::get<double>(node.as(*fraction(0).option));
    } else {
      settings.data.validation = read_source(node, settings);
    }
  };
  return {.schema = R"({"anyOf": [{"type": "number", "minimum": 0, "exclusiveMaximum": 1},
                                  {"$ref": "#/definitions/source"}]})",
          .default_value = fallback,
          .read = read,
          .write = [](const Settings& settings) {
            const DataSettings& data = settings.data;
            return data.validation ? source_json(*data.validation, settings)
                                   : Json(data.validation_share);
          }};
}

KeyType choice(std::string DataSettings::* field, const std::vector<std::string>& choices) {
  return in_field(field, {.option = choice(choices).option, .default_value = choices.at(0)},
                  [=](const JsonNode& node) { return node.text(choices); });
}

KeyType seed(Index DataSettings::* field) {
  return in_field(field, count(0, 0), [](const JsonNode& node) { return node.count(); });
}

KeyType column(std::optional<ColumnReference> DataSettings::* field) {
  return in_field(field, {.schema = R"({"$ref": "#/definitions/column"})"}, read_column);
}

KeyType columns(std::vector<ColumnReference> DataSettings::* field) {
  KeyType type = in_field(field, {.schema = R"({"$ref": "#/definitions/columns"})"},
                          [](const JsonNode& node) { return read_list(node, read_column); });
  if (field != &DataSettings::target) return type;
  type.write = [](const Settings& settings) {  // A single target is written without a list.
    const std::vector<ColumnReference>& target = settings.data.target;
    return target.size() == 1 ? value_json(target[0]) : value_json(target);
  };
  return type;
}

KeyType label(std::optional<std::string> DataSettings::* field) {
  return in_field(field, {.schema = R"({"$ref": "#/definitions/cell"})"}, read_cell);
}

KeyType task() {
  std::vector<std::string> choices = task_names();
  choices.insert(choices.begin(), "auto");
  return {.option = choice(choices).option,
          .read =
              [=](const JsonNode& node, Settings& settings) {
                if (node.text(choices) != "auto") settings.data.task = task_named(node.text());
              },
          .write =
              [](const Settings& settings) {
                return Json(settings.data.task ? name_of(*settings.data.task) : "auto");
              }};
}

KeyType rules() {
  const Option option = *count(2, 1, 2).option;
  return {.option = option,
          .read =
              [=](const JsonNode& node, Settings& settings) {
                settings.data.rules = static_cast<Rules>(std::get<Index>(node.as(option)));
              },
          .write = [](const Settings& settings) -> std::optional<Json> {
            if (settings.data.rules == Rules::current) return std::nullopt;
            return static_cast<int>(settings.data.rules);
          }};
}

KeyType label_map() {
  return {.schema = R"({"examples": [{"yes.": "yes"}], "type": "object",
                        "additionalProperties": {"$ref": "#/definitions/cell"}})",
          .read =
              [](const JsonNode& node, Settings& settings) {
                settings.data.label_map =
                    read_by_label(node, settings.data.rules, "an object", read_cell);
              },
          .write = [](const Settings& settings) { return Json(settings.data.label_map); },
          .has_free_names = true};
}

KeyType class_weights() {
  const auto read = [](const JsonNode& node, Settings& settings) {
    settings.data.balanced = node.json() == "balanced";
    if (settings.data.balanced) return;
    settings.data.class_weights = read_by_label(
        node, settings.data.rules, R"("balanced" or an object)",
        [](const JsonNode& weight) { return std::get<double>(weight.as(*number(0).option)); });
  };
  return {.schema = R"({"examples": ["balanced", {"fraud": 10}], "anyOf": [{"const": "balanced"},
              {"type": "object", "additionalProperties": {"type": "number", "minimum": 0}}]})",
          .read = read,
          .write =
              [](const Settings& settings) {
                return settings.data.balanced ? Json("balanced")
                                              : Json(settings.data.class_weights);
              },
          .has_free_names = true};
}

KeyType header() {
  return dialect_value(
      R"({"enum": ["auto", true, false]})",
      [](const JsonNode& node, Dialect& dialect) {
        if (node.json() == "auto") return dialect.header.reset();
        if (!node.json().is_boolean()) node.reject_type(R"(true, false or "auto")");
        dialect.header = node.json().get<bool>();
      },
      [](const Dialect& dialect) { return dialect.header ? Json(*dialect.header) : Json("auto"); });
}

KeyType delimiter() {
  return dialect_value(
      R"json({"examples": [",", ";", "tab", "space"], "type": "string",
              "pattern": "^(auto|tab|space|[^\"\\r\\n])$"})json",
      [](const JsonNode& node, Dialect& dialect) { dialect.delimiter = read_delimiter(node); },
      [](const Dialect& dialect) { return character_or_auto(dialect.delimiter); });
}

KeyType decimal() {
  return dialect_value(
      R"({"enum": ["auto", ".", ","]})",
      [](const JsonNode& node, Dialect& dialect) {
        const std::string text = node.text({".", ",", "auto"});
        dialect.decimal = text == "auto" ? std::nullopt : std::optional(text[0]);
      },
      [](const Dialect& dialect) { return character_or_auto(dialect.decimal); });
}

KeyType date_order() {
  return dialect_value(
      R"({"enum": ["auto", "dmy", "mdy", "ymd"]})",
      [](const JsonNode& node, Dialect& dialect) {
        const std::string text = node.text({"dmy", "mdy", "ymd", "auto"});
        dialect.date_order = text == "auto" ? std::nullopt : std::optional(date_order_named(text));
      },
      [](const Dialect& dialect) {
        return Json(dialect.date_order ? name_of(*dialect.date_order) : "auto");
      });
}

KeyType encoding() {
  return dialect_value(
      R"({"type": "string", "minLength": 1})",
      [](const JsonNode& node, Dialect& dialect) {
        // iconv would take an empty name for the locale's encoding.
        if (node.text().empty()) node.reject_type("an encoding's name");
        dialect.encoding = node.text();
      },
      [](const Dialect& dialect) { return dialect.encoding ? Json(*dialect.encoding) : Json(); });
}

KeyType skipped_rows() {
  return dialect_value(
      R"({"examples": [[2, -1]], "type": ["integer", "array"], "minimum": 0,
          "items": {"type": "integer", "minimum": -1, "not": {"const": 0}}})",
      [](const JsonNode& node, Dialect& dialect) {
        const bool is_list = node.json().is_array();
        dialect.skipped_at_top = is_list ? 0 : node.count();
        dialect.skipped_lines = is_list ? read_list(node, read_line_number) : std::vector<Index>();
      },
      [](const Dialect& dialect) {
        return dialect.skipped_lines.empty() ? Json(dialect.skipped_at_top)
                                             : Json(dialect.skipped_lines);
      });
}

KeyType missing_marks() {
  return dialect_value(
      R"({"examples": [["NA", -999]], "type": ["string", "number", "boolean", "array"],
          "items": {"$ref": "#/definitions/cell"}})",
      [](const JsonNode& node, Dialect& dialect) { dialect.missing = read_list(node, read_cell); },
      [](const Dialect& dialect) { return value_json(dialect.missing); });
}

}  // namespace matchstick::detail::key_types
