#include "core/src/config/key_types.hpp"

#include "core/src/config/defaults.hpp"
#include "core/src/config/named_scores.hpp"
#include "core/src/support/files.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail::key_types {

KeyType flag(bool fallback) { return {Option{.fallback = fallback}}; }

KeyType number(double fallback, double minimum, double maximum) {
  return {Option{.fallback = fallback, .minimum = minimum, .maximum = maximum}};
}

KeyType fraction(double fallback) {
  return {Option{.fallback = fallback, .minimum = 0, .maximum = 1, .excludes_maximum = true}};
}

KeyType count(Index fallback, double minimum, double maximum) {
  return {Option{.fallback = fallback, .minimum = minimum, .maximum = maximum}};
}

KeyType choice(const std::vector<std::string>& choices) {
  return {Option{.fallback = choices.at(0), .choices = choices}};
}

KeyType device_name() {
  return {.option = Option{.fallback = "auto"},
          .schema = R"({"pattern": "^(auto|cpu|cuda(:[0-9]+)?)$"})",
          .read = [](const JsonNode& node, Settings& /*settings*/) {
            if (node.text() == "auto") return;
            with_context(node.path(), [&] { return Device::parse(node.text()); });
          }};
}

KeyType optional_count(double minimum, double maximum) {
  return {Option{.fallback = 0, .minimum = minimum, .maximum = maximum, .optional = true}};
}

KeyType optional_limit() {
  return {Option{.fallback = 1.0, .minimum = 0, .excludes_minimum = true, .optional = true}};
}

KeyType metric_name() {
  Option option{.fallback = "loss", .choices = {"loss"}, .optional = true};
  for (const NamedScore& score : named_scores) option.choices.emplace_back(score.name);
  return {option};
}

KeyType ignored_text() { return {.schema = R"({"type": "string"})"}; }

KeyType block() {
  return {.read = [](const JsonNode& node, Settings& /*settings*/) {
    node.allow_keys(key_names(node.path()));
  }};
}

KeyType layer_list() {
  return {
      .schema = R"({"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/layer"}})",
      .read = [](const JsonNode& node, Settings& settings) { settings.layers = read_layers(node); },
      .write = [](const Settings& settings) -> std::optional<Json> {
        if (settings.layers.empty()) return std::nullopt;
        return layers_json(settings.layers);
      }};
}

KeyType loss_spec() {
  return {.schema = R"({"$ref": "#/definitions/loss"})",
          .read = [](const JsonNode& node,
                     Settings& settings) { settings.loss = node.spec("a loss", loss_catalog()); },
          .write = [](const Settings& settings) -> std::optional<Json> {
            if (!settings.loss) return std::nullopt;
            return spec_json(*settings.loss);
          }};
}

KeyType optimizer_spec() {
  const auto read = [](const JsonNode& node, Settings& settings) {
    const Spec base = recipe::optimizer();
    const Spec& spec = settings.optimizer = node.spec("an optimizer", optimizer_catalog(), &base);
    settings.has_recipe_optimizer = node.json().is_object() && !node.find("type");
    if (spec.has("nesterov") && spec.flag("nesterov") && spec.number("momentum") == 0) {
      reject("optimizer.nesterov: needs a momentum above 0");
    }
  };
  return {.schema = R"({"$ref": "#/definitions/optimizer"})",
          .default_value = Json::object(),
          .read = read,
          .write = [](const Settings& settings) { return spec_json(settings.optimizer); }};
}

KeyType schedule_spec() {
  const auto read = [](const JsonNode& node, Settings& settings) {
    const Spec base = recipe::schedule();
    settings.schedule = node.spec("a schedule", schedule_catalog(), &base);
    // Only the recipe's schedule warms up by default.
    if (node.json().is_string() || node.find("type")) {
      settings.schedule.options.try_emplace("warmup_steps", 0);
    }
  };
  return {.schema = R"({"$ref": "#/definitions/schedule"})",
          .default_value = Json::object(),
          .read = read,
          .write = [](const Settings& settings) { return spec_json(settings.schedule); }};
}

KeyType training_spec() {
  return {.default_value = Json::object(),
          .read =
              [](const JsonNode& node, Settings& settings) {
                settings.training = node.options({"training"}, block_options("training"));
              },
          .write =
              [](const Settings& settings) {
                Json json = options_json(settings.training);
                json.emplace("patience", nullptr);  // This shows the reader that it is off.
                return json;
              }};
}

KeyType sweep_axes() {
  return {
      .schema = R"({"patternProperties": {
              "^(data|model|loss|optimizer|schedule|training)(\\..+)?$": {"$ref": "#/definitions/axis"}}})",
      .read = [](const JsonNode& node, Settings& settings) { settings.sweep = {read_axes(node)}; },
      .has_free_names = true};
}

KeyType sweep_count(Index Sweep::* field, double minimum, double maximum) {
  const Option option{.fallback = 0, .minimum = minimum, .maximum = maximum, .optional = true};
  return {.option = option, .read = [=](const JsonNode& node, Settings& settings) {
            if (node.json() != "auto") *settings.sweep.*field = std::get<Index>(node.as(option));
          }};
}

KeyType file_path(std::filesystem::path Settings::* field) {
  return {.schema = R"({"$ref": "#/definitions/path"})",
          .read = [=](const JsonNode& node,
                      Settings& settings) { settings.*field = node.file_path(settings.folder); },
          .write =
              [=](const Settings& settings) {
                return (settings.*field).empty() ? Json() : Json(settings.*field);
              }};
}

KeyType quiet_flag(bool Settings::* field, bool fallback) {
  return {.schema = R"({"type": "boolean"})",
          .default_value = fallback,
          .read =
              [=](const JsonNode& node, Settings& settings) {
                settings.*field = std::get<bool>(node.as({.fallback = false}));
              },
          .write =
              [=](const Settings& settings) {
                return settings.*field != fallback ? std::optional(Json(!fallback)) : std::nullopt;
              }};
}

KeyType threshold() {
  const auto read = [](const JsonNode& node, Settings& settings) {
    const Json& value = node.json();
    settings.threshold_by_f1 = value == "f1";
    if (settings.threshold_by_f1) return;
    if (!value.is_number() || value <= 0 || value >= 1) {
      reject(R"({}: must be a probability between 0 and 1, or "f1")", node.path());
    }
    settings.threshold = node.number();
  };
  return {.schema = R"({"anyOf": [{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
                                  {"const": "f1"}]})",
          .read = read,
          .write = [](const Settings& settings) -> std::optional<Json> {
            if (settings.threshold) return Json(*settings.threshold);
            return settings.threshold_by_f1 ? std::optional(Json("f1")) : std::nullopt;
          }};
}

KeyType output_path() {
  KeyType type = file_path(&Settings::output);
  type.write = nullptr;
  return type;
}

}  // namespace matchstick::detail::key_types
