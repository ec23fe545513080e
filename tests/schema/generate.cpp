#include "tests/schema/generate.hpp"

#include <cmath>

#include "core/src/config/defaults.hpp"
#include "core/src/config/keys.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::test {
namespace {

using detail::ConfigKey;
using detail::Json;

// This is taken before any test can register more layers.
const detail::Catalog built_in_layers = detail::layer_catalog();

/// The shapes of value that several keys share. It names no key of the table.
constexpr const char* shared_definitions = R"({
  "path": {"type": "string", "minLength": 1},
  "cell": {"type": ["string", "number", "boolean"]},
  "column": {"type": ["string", "integer"], "minimum": 0},
  "columns": {
    "type": ["string", "integer", "array"], "minimum": 0, "items": {"$ref": "#/definitions/column"}},
  "source": {
    "type": ["string", "object"], "minLength": 1, "additionalProperties": false,
    "properties": {
      "path": {"description": "A table of text.", "$ref": "#/definitions/path"},
      "inputs": {"description": "A file of inputs: text, NPY or IDX.", "$ref": "#/definitions/path"},
      "targets": {"description": "The targets that go with inputs.", "$ref": "#/definitions/path"}},
    "if": {"type": "object"},
    "then": {"oneOf": [{"required": ["path"]}, {"required": ["inputs"]}]},
    "dependencies": {"inputs": ["targets"], "targets": ["inputs"]}},
  "axis": {
    "description": "A list of values to try, or a range to draw from.",
    "type": ["array", "object"], "minItems": 1, "minProperties": 1, "maxProperties": 1,
    "additionalProperties": false,
    "properties": {
      "uniform": {
        "description": "[low, high], drawn from evenly.",
        "type": "array", "minItems": 2, "maxItems": 2, "items": {"type": "number"}},
      "log_uniform": {
        "description": "[low, high], drawn from evenly on a logarithmic scale.",
        "type": "array", "minItems": 2, "maxItems": 2,
        "items": {"type": "number", "exclusiveMinimum": 0}}}}
})";

/// Allows `other` beside a key's rules. What editors show stays at the top, where they look for it.
Json or_else(Json rules, const Json& other) {
  Json key;
  for (const char* note : {"description", "default", "examples"}) {
    if (rules.contains(note)) key[note] = rules[note];
    rules.erase(note);
  }
  key["anyOf"] = {rules, other};
  return key;
}

/// The parser treats null as a key that is left out.
Json or_null(Json key) {
  if (key.contains("enum")) {
    key["enum"].push_back(nullptr);
  } else if (key.contains("type")) {
    if (key["type"].is_string()) key["type"] = Json::array({key["type"]});
    key["type"].push_back("null");
  } else if (key.contains("anyOf")) {
    key["anyOf"].push_back({{"type", "null"}});
  } else {
    return or_else(key, {{"type", "null"}});
  }
  return key;
}

Json option_schema(const Option& option, std::string_view description) {
  constexpr std::array types{"boolean", "integer", "number", "string",
                             "array"};  // As in `OptionValue`.
  Json key{{"description", description}};
  if (!option.optional) {
    std::visit([&](const auto& value) { key["default"] = value; }, option.fallback);
  }
  if (option.choices.empty()) {
    key["type"] = types.at(option.fallback.index());
  } else {
    key["enum"] = option.choices;
  }
  const bool is_list = std::holds_alternative<std::vector<double>>(option.fallback);
  if (is_list) key.update({{"type", {"array", "number"}}, {"items", {{"type", "number"}}}});
  const auto bound = [&](const char* name, double value) {
    if (std::isinf(value)) return;
    if (is_list) key["items"][name] = value;
    key[name] = value == std::trunc(value) ? Json(static_cast<Index>(value)) : Json(value);
  };
  bound(option.excludes_minimum ? "exclusiveMinimum" : "minimum", option.minimum);
  bound(option.excludes_maximum ? "exclusiveMaximum" : "maximum", option.maximum);
  return option.optional ? or_else(key, {{"const", "auto"}}) : key;
}

Json closed_object(const Json& properties) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", properties}};
}

Json properties_of(std::string_view block);

Json key_schema(const ConfigKey& key) {
  const detail::KeyType& value = key.type;
  Json schema = value.option ? option_schema(*value.option, key.description)
                             : Json{{"description", key.description}};
  if (value.default_value.is_primitive() && !value.default_value.is_null()) {
    schema["default"] = value.default_value;
  }
  if (!value.schema.empty()) schema.update(Json::parse(value.schema));
  // The keys of an optimizer or a schedule depend on its type, so its definition has them.
  if (!detail::key_names(key.path).empty() && !schema.contains("$ref")) {
    schema.update(closed_object(properties_of(key.path)));
  }
  return or_null(schema);
}

Json properties_of(std::string_view block) {
  Json properties;
  for (const ConfigKey& key : detail::config_keys()) {
    if (key.block() == block) properties[std::string(key.name())] = key_schema(key);
  }
  return properties;
}

/// Allows a type's name, or an object with its options. An object may leave out its "type" if the
/// family has a `recipe` type.
Json family_schema(const detail::Catalog& catalog, const std::string& recipe = "") {
  Json names;
  Json cases;
  for (const auto& [type, entry] : catalog) {
    names["enum"].push_back(type);
    names["enumDescriptions"].push_back(entry.description);
    Json condition{{"properties", {{"type", {{"const", type}}}}}};
    if (type != recipe) condition["required"].push_back("type");
    Json keys = closed_object({{"type", true}});
    for (const Option& option : entry.options) {
      keys["properties"][option.name] = or_null(option_schema(option, option.description));
    }
    if (entry.holds_layers) {
      keys["properties"]["layers"] =
          Json::parse(detail::enclosing_key("model.layers")->type.schema);
      keys["properties"]["layers"]["description"] = "The layers inside this one.";
      keys["required"].push_back("layers");
    }
    cases.push_back({{"if", condition}, {"then", keys}});
  }
  Json object{{"type", "object"}, {"properties", {{"type", names}}}, {"allOf", cases}};
  if (recipe.empty()) object["required"].push_back("type");
  return {{"anyOf", {names, object}}};
}

}  // namespace

Json generate_schema() {
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
              {"title", "Matchstick config"},
              {"description",
               "Only data.train and, for a table, data.target are required. Paths are relative to "
               "the config file."},
              {"allowComments", true}};
  schema.update(closed_object(properties_of("")));
  Json definitions = Json::parse(shared_definitions);
  for (const std::string& name : detail::dialect_keys()) {
    definitions["source"]["properties"][name] = schema["properties"]["data"]["properties"][name];
  }
  definitions["layer"] = family_schema(built_in_layers);
  definitions["loss"] = family_schema(detail::loss_catalog());
  definitions["optimizer"] =
      family_schema(detail::optimizer_catalog(), detail::recipe::optimizer().type);
  definitions["schedule"] =
      family_schema(detail::schedule_catalog(), detail::recipe::schedule().type);
  schema["definitions"] = definitions;
  return schema;
}

}  // namespace matchstick::test
