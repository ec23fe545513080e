#include "core/src/preprocess/preprocessor_json.hpp"

#include <functional>
#include <set>

#include "core/src/config/data_settings.hpp"
#include "core/src/config/defaults.hpp"
#include "core/src/table/notation_json.hpp"

namespace matchstick::detail {
namespace {

/// The name of each `Kind` in a model file.
const std::vector<std::string>& kind_names() {
  static const std::vector<std::string> names{"number", "date", "category"};
  return names;
}

constexpr std::array calendar_keys{std::pair{"weekdays", &Input::weekdays},
                                   std::pair{"months", &Input::months},
                                   std::pair{"hours", &Input::hours}};

Json column_json(const Column& column) {
  Json json{{"name", column.name}, {"offset", column.offset}, {"scale", column.scale}};
  if (column.position >= 0) json["position"] = column.position;
  return json;
}

Json input_json(const Input& input) {
  Json json{{"name", input.name},
            {"position", input.position},
            {"type", kind_names()[static_cast<int>(input.kind)]}};
  if (input.flags_gaps) json["flags_gaps"] = true;
  if (input.weight != 1) json["weight"] = input.weight;
  for (const Effects& effects : input.effects) {
    Json& entries = json["effects"].emplace_back();
    for (const auto& [key, value] : effects) entries.push_back(Json::array({key, value}));
  }
  if (input.kind == Kind::text) {
    json["categories"] = input.categories;
    if (!input.common_categories.empty()) json["common_categories"] = input.common_categories;
    for (const auto& [text, value] : input.spellings) {
      json["spellings"].push_back(
          Json::array({text, std::isnan(value) ? Json() : Json(static_cast<Index>(value))}));
    }
    return json;
  }
  json["offset"] = input.offset;
  json["scale"] = input.scale;
  if (input.soft_clip > 0) json["soft_clip"] = input.soft_clip;
  if (input.has_fractions) json["has_fractions"] = true;
  if (input.fill) json.update({{"fill", *input.fill}, {"low", input.low}, {"high", input.high}});
  for (const Bin& bin : input.bins) json["bins"].push_back({bin.low, bin.high, bin.mean});
  for (const auto& [key, list] : calendar_keys) {
    for (const double value : input.*list) json[key].push_back(static_cast<int>(value));
  }
  return json;
}

double number_of(const JsonNode& node) { return std::get<double>(node.as({.fallback = 0.0})); }
std::string text_of(const JsonNode& node) { return node.text(); }

bool flag_of(const std::optional<JsonNode>& node) {
  return node && std::get<bool>(node->as({.fallback = false}));
}

Index index_of(const JsonNode& node, Index most) {
  return std::get<Index>(
      node.as({.fallback = 0, .minimum = 0, .maximum = static_cast<double>(most)}));
}

/// Reads each item of a list. An absent list counts as empty.
template <class Read>
auto list_of(const std::optional<JsonNode>& list, const Read& read) {
  std::vector<std::decay_t<decltype(read(*list))>> values;
  if (list) std::ranges::transform(list->items(), std::back_inserter(values), read);
  return values;
}

Bin read_bin(const JsonNode& node) {
  const std::vector<double> values = list_of(node, number_of);
  if (values.size() != 3 || values[0] >= values[1]) node.reject_type("a low, a high and a mean");
  return {values[0], values[1], values[2]};
}

Effects read_effects(const JsonNode& node) {
  Effects effects;
  for (const JsonNode& entry : node.items()) {
    const std::vector<double> pair = list_of(entry, number_of);
    if (pair.size() != 2 || !(effects.empty() || effects.back().key < feature::key_of(pair[0]))) {
      entry.reject_type("a value, above the one before it, and its effect");
    }
    effects.push_back({feature::key_of(pair[0]), static_cast<float>(pair[1])});
  }
  if (effects.empty()) node.reject_type("a list of values with their effects");
  return effects;
}

/// Format version 1 has only a flag, for its one limit.
double read_soft_clip(const JsonNode& node) {
  if (!node.json().is_boolean()) return number_of(node);
  return flag_of(node) ? recipe::version_1::soft_clip : 0;
}

Column read_column(const JsonNode& node, Index table_columns) {
  const std::optional<JsonNode> position = node.find("position");
  return {node.at("name").text(), number_of(node.at("offset")), number_of(node.at("scale")),
          position ? index_of(*position, table_columns - 1) : -1};
}

Input read_input(const JsonNode& node, Index table_columns, Rules rules) {
  const auto kind = std::ranges::find(kind_names(), node.at("type").text(kind_names()));
  Input input{node.at("name").text(), index_of(node.at("position"), table_columns - 1),
              static_cast<Kind>(kind - kind_names().begin()), flag_of(node.find("flags_gaps"))};
  if (const auto weight = node.find("weight")) input.weight = number_of(*weight);
  input.effects = list_of(node.find("effects"), read_effects);
  if (input.kind == Kind::text) {
    input.set_categories(list_of(node.at("categories"), text_of), rules);
    if (input.categories.empty() || !std::ranges::is_sorted(input.categories)) {
      reject("{}: needs categories in rising order", node.path());
    }
    input.common_categories = list_of(node.find("common_categories"), [&](const JsonNode& index) {
      return index_of(index, std::ssize(input.categories) - 1);
    });
    if (!std::ranges::is_sorted(input.common_categories)) {
      reject("{}: needs common_categories in rising order", node.path());
    }
    for (const Effects& effects : input.effects) {
      if (effects[0].key < 0 || effects.back().key >= static_cast<float>(input.categories.size())) {
        reject("{}: has an effect for a category that it lacks", node.path());
      }
    }
    for (const JsonNode& entry : list_of(node.find("spellings"), std::identity())) {
      const std::vector<JsonNode> pair = entry.items();
      if (pair.size() != 2) entry.reject_type("a spelling and its category's index");
      input.spellings[pair[0].text()] =
          pair[1].json().is_null()
              ? NAN
              : static_cast<double>(index_of(pair[1], std::ssize(input.categories) - 1));
    }
    return input;
  }
  input.offset = number_of(node.at("offset"));
  input.scale = number_of(node.at("scale"));
  if (const auto limit = node.find("soft_clip")) input.soft_clip = read_soft_clip(*limit);
  input.has_fractions = flag_of(node.find("has_fractions"));
  input.bins = list_of(node.find("bins"), read_bin);
  for (const auto& [key, list] : calendar_keys) input.*list = list_of(node.find(key), number_of);
  if (const auto fill = node.find("fill")) {
    input.fill = number_of(*fill);
    input.low = number_of(node.at("low"));
    input.high = number_of(node.at("high"));
  }
  return input;
}

void check_parts(const Preprocessor& preprocessor) {
  const bool classes = preprocessor.task == Task::classification;
  if (classes && (preprocessor.targets.size() != 1 || preprocessor.labels.size() < 2)) {
    reject("a classifier needs one target, and two or more labels");
  }
  const auto fits = [](const std::vector<double>& values, std::size_t size) {
    return values.empty() || values.size() == size;
  };
  std::set<Index> positions;
  for (const Input& input : preprocessor.inputs) positions.insert(input.position);
  const auto is_input = [&](const Column& target) { return positions.contains(target.position); };
  if (positions.empty() || preprocessor.targets.empty() ||
      positions.size() != preprocessor.inputs.size() ||
      std::ranges::any_of(preprocessor.targets, is_input) ||
      !fits(preprocessor.class_weights, classes ? preprocessor.labels.size() : 0) ||
      !fits(preprocessor.constant_guess, preprocessor.output_names().size())) {
    reject("preprocessing: its columns, weights and labels don't fit together");
  }
}

}  // namespace

Json preprocessor_json(const Preprocessor& preprocessor) {
  Json json{{"task", name_of(preprocessor.task)},
            {"has_header", preprocessor.has_header},
            {"table_columns", preprocessor.table_columns}};
  json["rules"] = static_cast<int>(preprocessor.rules);
  if (preprocessor.missing) json["missing"] = *preprocessor.missing;
  if (preprocessor.notation != Notation()) json["notation"] = notation_json(preprocessor.notation);
  for (const Input& input : preprocessor.inputs) json["inputs"].push_back(input_json(input));
  for (const Column& target : preprocessor.targets) json["targets"].push_back(column_json(target));
  if (!preprocessor.label_map.empty()) json["label_map"] = preprocessor.label_map;
  if (preprocessor.weight) json["weight"] = column_json(*preprocessor.weight);
  if (!preprocessor.class_weights.empty()) json["class_weights"] = preprocessor.class_weights;
  if (!preprocessor.constant_guess.empty()) json["constant_guess"] = preprocessor.constant_guess;
  return json;
}

Preprocessor read_preprocessor(const JsonNode& block, const JsonNode& labels) {
  const Index columns = index_of(block.at("table_columns"), 2 * max_values_in_a_row);
  const auto column = [&](const JsonNode& node) { return read_column(node, columns); };
  const std::optional<JsonNode> version = block.find("rules");
  const Rules rules = version && index_of(*version, 2) == 2 ? Rules::version_2 : Rules::version_1;
  Preprocessor result{
      .task = task_named(block.at("task").text(task_names())),
      .has_header = flag_of(block.at("has_header")),
      .table_columns = columns,
      .inputs = list_of(block.at("inputs"),
                        [&](const JsonNode& node) { return read_input(node, columns, rules); }),
      .targets = list_of(block.at("targets"), column),
      .labels = list_of(labels, text_of),
      .class_weights = list_of(block.find("class_weights"), number_of),
      .constant_guess = list_of(block.find("constant_guess"), number_of),
      .rules = rules};
  if (const auto node = block.find("missing")) result.missing = list_of(node, text_of);
  if (const auto node = block.find("notation")) result.notation = read_notation(*node);
  if (const auto node = block.find("weight")) result.weight = column(*node);
  if (const auto node = block.find("label_map")) {
    for (const auto& member : node->json().items()) {
      result.label_map[member.key()] = node->at(member.key()).text();
    }
  }
  check_parts(result);
  return result;
}

}  // namespace matchstick::detail
