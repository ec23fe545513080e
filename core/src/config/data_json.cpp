#include "core/src/config/data_json.hpp"

#include "core/src/support/category_key.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

/// A list's items, or the one value that stands for a list.
std::vector<JsonNode> one_or_more(const JsonNode& node) {
  return node.json().is_array() ? node.items() : std::vector{node};
}

Index read_count(const JsonNode& node) {
  return std::get<Index>(node.as({.fallback = 0, .minimum = 0}));
}

/// What a cell would say: text, a number, or true or false.
std::string read_cell(const JsonNode& node) {
  if (node.json().is_structured()) node.reject_type("text or a number");
  return node.json().is_string() ? node.text() : node.json().dump();
}

char read_delimiter(const JsonNode& node) {
  const std::string text = node.text();
  if (text == "tab") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1 || text.find_first_of("\"\r\n") != std::string::npos) {
    node.reject_type(R"(one character, "tab", "space" or "auto")");
  }
  return text[0];
}

bool read_header(const JsonNode& node) {
  if (!node.json().is_boolean()) node.reject_type(R"(true, false or "auto")");
  return node.json().get<bool>();
}

void read_skipped(const JsonNode& node, Dialect& dialect) {
  dialect.skipped_lines.clear();
  dialect.skipped_at_top = node.json().is_array() ? 0 : read_count(node);
  if (!node.json().is_array()) return;
  for (const JsonNode& item : node.items()) {
    const Index line = std::get<Index>(item.as({.fallback = 0}));
    if (line < 1 && line != Dialect::last_row)
      item.reject_type("a line from 1, or -1 for the last row");
    dialect.skipped_lines.push_back(line);
  }
}

Dialect read_dialect(const JsonNode& block, Dialect dialect) {
  const auto read_or_auto = [&](const char* key, auto& value, const auto& read) {
    const std::optional<JsonNode> node = block.find(key);
    if (node) value = node->json() == "auto" ? std::nullopt : std::optional(read(*node));
  };
  read_or_auto("header", dialect.header, read_header);
  read_or_auto("delimiter", dialect.delimiter, read_delimiter);
  read_or_auto("decimal", dialect.decimal,
               [](const JsonNode& node) { return node.text({".", ",", "auto"})[0]; });
  if (const auto node = block.find("encoding")) {
    dialect.encoding = node->text();
    if (dialect.encoding.empty())
      node->reject_type("an encoding's name");  // iconv's is the locale's
  }
  if (const auto node = block.find("skip_rows")) read_skipped(*node, dialect);
  if (const auto node = block.find("missing")) {
    dialect.missing.emplace();
    for (const JsonNode& item : one_or_more(*node)) dialect.missing->push_back(read_cell(item));
  }
  return dialect;
}

void allow_with_dialect(const JsonNode& block, std::vector<std::string> keys) {
  keys.insert(keys.end(), dialect_keys().begin(), dialect_keys().end());
  block.allow_keys(keys);
}

Source read_source(const JsonNode& node, const fs::path& folder, const Dialect& dialect) {
  if (!node.json().is_object()) return {read_path(node, folder), {}, dialect};
  if (node.json().contains("inputs") || node.json().contains("targets")) {
    allow_with_dialect(node, {"inputs", "targets"});
    return {read_path(node.at("inputs"), folder), read_path(node.at("targets"), folder),
            read_dialect(node, dialect)};
  }
  allow_with_dialect(node, {"path", "inputs", "targets"});
  return {read_path(node.at("path"), folder), {}, read_dialect(node, dialect)};
}

ColumnReference read_column(const JsonNode& node) {
  if (node.json().is_string()) return node.text();
  if (!node.json().is_number()) node.reject_type("a column's name or index");
  return read_count(node);
}

std::vector<ColumnReference> read_columns(const std::optional<JsonNode>& node) {
  std::vector<ColumnReference> columns;
  if (node) std::ranges::transform(one_or_more(*node), std::back_inserter(columns), read_column);
  return columns;
}

/// An object whose keys are labels.
template <class Read>
auto read_by_label(const JsonNode& node, std::string_view expected, const Read& read) {
  if (!node.json().is_object()) node.reject_type(expected);
  std::map<std::string, decltype(read(node))> values;
  for (const auto& member : node.json().items()) {
    if (!values.emplace(category_key(member.key()), read(node.at(member.key()))).second) {
      reject("{}: has the label {} twice", node.path(), in_quotes(member.key()));
    }
  }
  return values;
}

void read_labels(const JsonNode& block, DataSettings& data) {
  if (const auto node = block.find("label_map")) {
    data.label_map = read_by_label(*node, "an object", read_cell);
  }
  if (const auto node = block.find("positive_class")) data.positive_class = read_cell(*node);
  const std::optional<JsonNode> weights = block.find("class_weights");
  data.balanced = weights && weights->json() == "balanced";
  if (!weights || data.balanced) return;
  data.class_weights =
      read_by_label(*weights, R"("balanced" or an object)", [](const JsonNode& node) {
        return std::get<double>(node.as({.fallback = 0.0, .minimum = 0}));
      });
}

Json source_json(const Source& source) {
  Json json = source.targets.empty() ? Json{{"path", source.path}}
                                     : Json{{"inputs", source.path}, {"targets", source.targets}};
  const Dialect& dialect = source.dialect;
  if (dialect.header) json["header"] = *dialect.header;
  if (dialect.delimiter) json["delimiter"] = std::string(1, *dialect.delimiter);
  if (dialect.decimal) json["decimal"] = std::string(1, *dialect.decimal);
  json["encoding"] = dialect.encoding;
  json["skip_rows"] =
      dialect.skipped_lines.empty() ? Json(dialect.skipped_at_top) : Json(dialect.skipped_lines);
  if (dialect.missing) json["missing"] = *dialect.missing;
  return json;
}

Json column_json(const ColumnReference& column) {
  return std::visit([](const auto& plain) { return Json(plain); }, column);
}

Json columns_json(const std::vector<ColumnReference>& columns) {
  Json list = Json::array();
  std::ranges::transform(columns, std::back_inserter(list), column_json);
  return list;
}

}  // namespace

const std::vector<std::string>& dialect_keys() {
  static const std::vector<std::string> keys{"header",   "delimiter", "decimal",
                                             "encoding", "skip_rows", "missing"};
  return keys;
}

const std::vector<std::string>& data_keys() {
  static const std::vector<std::string> keys{
      "train",     "validation",     "split",      "split_seed",   "test",
      "target",    "task",           "preprocess", "ignore",       "categorical",
      "label_map", "positive_class", "weight",     "class_weights"};
  return keys;
}

Task task_named(const std::string& name) {
  return static_cast<Task>(std::ranges::find(task_names(), name) - task_names().begin());
}

fs::path read_path(const JsonNode& node, const fs::path& folder) {
  if (!node.json().is_string() || node.text().empty()) node.reject_type("a path");
  // The system would take the part before it for the whole.
  if (node.text().find('\0') != std::string::npos) node.reject_type("a path with no NUL in it");
  std::error_code unreachable;
  const fs::path path = fs::absolute(folder / node.text());
  const fs::path parent = fs::weakly_canonical(path.parent_path(), unreachable);
  return unreachable ? path : parent / path.filename();
}

DataSettings read_data(const JsonNode& block, const fs::path& folder) {
  allow_with_dialect(block, data_keys());
  DataSettings data{.dialect = read_dialect(block, {})};
  if (const auto node = block.find("train")) data.train = read_source(*node, folder, data.dialect);
  if (const auto node = block.find("test")) data.test = read_source(*node, folder, data.dialect);
  if (const auto node = block.find("validation"); node && node->json().is_number()) {
    data.validation_share = std::get<double>(
        node->as({.fallback = 0.0, .minimum = 0, .maximum = 1, .excludes_maximum = true}));
  } else if (node && node->json().is_boolean()) {
    node->reject_type("a share, a file, or 0 for none");
  } else if (node) {
    data.validation = read_source(*node, folder, data.dialect);
  }
  if (const auto node = block.find("split")) data.split = node->text({"random", "ordered"});
  if (const auto node = block.find("split_seed")) data.split_seed = read_count(*node);
  data.target = read_columns(block.find("target"));
  data.ignore = read_columns(block.find("ignore"));
  data.categorical = read_columns(block.find("categorical"));
  if (const auto node = block.find("weight")) data.weight = read_column(*node);
  if (const auto node = block.find("task"); node && node->json() != "auto") {
    data.task = task_named(node->text(task_names()));
  }
  if (const auto node = block.find("preprocess")) {
    data.preprocess = node->text({"auto", "standard", "none"});
  }
  read_labels(block, data);
  return data;
}

Json data_json(const DataSettings& data) {
  Json json;
  if (data.train) json["train"] = source_json(*data.train);
  json["validation"] =
      data.validation ? source_json(*data.validation) : Json(data.validation_share);
  json["split"] = data.split;
  json["split_seed"] = data.split_seed;
  if (data.test) json["test"] = source_json(*data.test);
  json["target"] =
      data.target.size() == 1 ? column_json(data.target[0]) : columns_json(data.target);
  json["task"] = data.task ? name_of(*data.task) : "auto";
  json["preprocess"] = data.preprocess;
  json["ignore"] = columns_json(data.ignore);
  json["categorical"] = columns_json(data.categorical);
  json["label_map"] = data.label_map;
  json["positive_class"] = data.positive_class ? Json(*data.positive_class) : Json();
  json["weight"] = data.weight ? column_json(*data.weight) : Json();
  json["class_weights"] = data.balanced ? Json("balanced") : Json(data.class_weights);
  return json;
}

}  // namespace matchstick::detail
