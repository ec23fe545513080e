#include "tests/schema/generate.hpp"

#include <cmath>

#include "core/src/config/defaults.hpp"
#include "core/src/support/files.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::test {
namespace {

using detail::Json;
using detail::JsonNode;

const detail::Catalog built_in_layers = detail::layer_catalog();  // before a test registers more

/// Puts a key's rules beside `other`, and keeps what editors show at the top, where they look.
Json or_else(Json rules, const Json& other) {
  Json key;
  for (const char* note : {"description", "default", "examples"}) {
    if (rules.contains(note)) key[note] = rules[note];
    rules.erase(note);
  }
  key["anyOf"] = {rules, other};
  return key;
}

/// The parser takes null for a key that is left out.
void allow_null(Json& properties) {
  for (Json& key : properties) {
    if (key.contains("enum")) {
      key["enum"].push_back(nullptr);
    } else if (key.contains("type")) {
      if (key["type"].is_string()) key["type"] = Json::array({key["type"]});
      key["type"].push_back("null");
    } else if (key.contains("anyOf")) {
      key["anyOf"].push_back({{"type", "null"}});
    } else {
      key = or_else(key, {{"type", "null"}});
    }
  }
}

Json option_schema(const Option& option, const JsonNode& descriptions) {
  constexpr std::array types{"boolean", "integer", "number", "string"};  // as in OptionValue
  Json key{{"description",
            option.description.empty() ? descriptions.at(option.name).text() : option.description}};
  if (!option.optional)
    std::visit([&](const auto& value) { key["default"] = value; }, option.fallback);
  if (option.choices.empty()) {
    key["type"] = types.at(option.fallback.index());
  } else {
    key["enum"] = option.choices;
  }
  const auto bound = [&](const char* name, double value) {
    if (std::isinf(value)) return;
    key[name] = value == std::trunc(value) ? Json(static_cast<Index>(value)) : Json(value);
  };
  bound(option.excludes_minimum ? "exclusiveMinimum" : "minimum", option.minimum);
  bound(option.excludes_maximum ? "exclusiveMaximum" : "maximum", option.maximum);
  return option.optional ? or_else(key, {{"const", "auto"}}) : key;
}

Json options_schema(const std::vector<Option>& options, const JsonNode& descriptions) {
  Json properties = Json::object();
  for (const Option& option : options)
    properties[option.name] = option_schema(option, descriptions);
  allow_null(properties);
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", properties}};
}

/// A type's name, or an object with its options. One with no "type" is a `recipe`, if there is one.
Json family_schema(const detail::Catalog& catalog, const JsonNode& descriptions,
                   const std::string& recipe = "") {
  Json names;
  Json cases;
  for (const auto& [type, entry] : catalog) {
    names["enum"].push_back(type);
    names["enumDescriptions"].push_back(entry.description.empty() ? descriptions.at(type).text()
                                                                  : entry.description);
    Json condition{{"properties", {{"type", {{"const", type}}}}}};
    if (type != recipe) condition["required"].push_back("type");
    Json keys = options_schema(entry.options, descriptions);
    if (entry.holds_layers) {
      keys["properties"]["layers"] = {{"description", "The layers inside this one."},
                                      {"type", "array"},
                                      {"minItems", 1},
                                      {"items", {{"$ref", "#/definitions/layer"}}}};
      keys["required"].push_back("layers");
    }
    keys["properties"]["type"] = true;
    cases.push_back({{"if", condition}, {"then", keys}});
  }
  Json object{{"type", "object"}, {"properties", {{"type", names}}}, {"allOf", cases}};
  if (recipe.empty()) object["required"].push_back("type");
  return {{"anyOf", {names, object}}};
}

}  // namespace

Json generate_schema() {
  const Json outline = detail::parse_json(detail::read_file("tests/schema/outline.json"));
  const JsonNode texts(outline.at("descriptions"), "outline.json: descriptions");
  Json schema = outline;
  schema.erase("dialect");
  schema.erase("descriptions");
  allow_null(schema["properties"]);

  Json& definitions = schema["definitions"];
  Json dialect = outline.at("dialect");
  allow_null(dialect);
  allow_null(definitions["model"]["properties"]);
  allow_null(definitions["sweep"]["properties"]);
  allow_null(definitions["data"]["properties"]);
  definitions["data"]["properties"].update(dialect);
  definitions["source"]["properties"].update(dialect);

  definitions["layer"] = family_schema(built_in_layers, texts);
  definitions["loss"] = family_schema(detail::loss_catalog(), texts);
  definitions["optimizer"] = family_schema(detail::optimizer_catalog(), texts.at("optimizer"),
                                           detail::recipe::optimizer().type);
  definitions["schedule"] = family_schema(detail::schedule_catalog(), texts.at("schedule"),
                                          detail::recipe::schedule().type);
  definitions["training"] = options_schema(detail::training_options(), texts.at("training"));
  definitions["training"]["properties"]["device"]["pattern"] = "^(auto|cpu|cuda(:[0-9]+)?)$";
  return schema;
}

}  // namespace matchstick::test
