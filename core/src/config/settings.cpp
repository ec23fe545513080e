#include "core/src/config/settings.hpp"

#include <cmath>

#include "core/src/config/keys.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

Json::json_pointer pointer_to(const ConfigKey& key) {
  const Json::json_pointer root;
  return (key.block().empty() ? root : root / std::string(key.block())) / std::string(key.name());
}

Json settings_document(const Settings& settings) {
  Json document;
  for (const ConfigKey& key : config_keys()) {
    if (!key.type.write) continue;
    if (auto value = key.type.write(settings)) document[pointer_to(key)] = std::move(*value);
  }
  return document;
}

std::string lenient_text(const Json& json, int indent) {
  // A path need not be valid UTF-8.
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Turns "/model/layers/0/units" into "model.layers[0].units".
std::string as_key_path(const std::string& pointer) {
  std::string path;
  for (const std::filesystem::path& part : std::filesystem::path(pointer).relative_path()) {
    const bool is_index = part.string().find_first_not_of("0123456789") == std::string::npos;
    path += is_index ? "[" + part.string() + "]" : (path.empty() ? "" : ".") + part.string();
  }
  return path;
}

/// Whether a resume allows this change, in a run that now has `growth` times as many epochs.
bool resume_allows(const std::string& path, const Json& was, const Json& is, double growth) {
  const ConfigKey& key = *enclosing_key(path);
  if (key.resume == OnResume::may_move) return path != key.path;
  if (key.resume != OnResume::may_grow) return key.resume == OnResume::may_change;
  // Both values have been rounded to whole numbers.
  return growth > 1 && was.is_number() && is.is_number() &&
         std::abs(is.get<double>() - growth * was.get<double>()) <= growth + 1;
}

}  // namespace

Settings read_settings(std::string_view json, const std::filesystem::path& folder) {
  const Json document = parse_json(json);
  const JsonNode root(document, "");
  root.allow_keys(key_names(""));
  Settings settings{.folder = folder};
  for (const ConfigKey& key : config_keys()) {
    const std::optional<JsonNode> block =
        key.block().empty() ? root : root.find(std::string(key.block()));
    const auto node =
        block && block->json().is_object() ? block->find(std::string(key.name())) : std::nullopt;
    if (node) settings.given_keys.insert(key.path);
    if (!key.type.read) continue;
    if (node) {
      key.type.read(*node, settings);
    } else if (!key.type.default_value.is_null()) {
      key.type.read({key.type.default_value, std::string(key.path)}, settings);
    }
  }
  return settings;
}

std::string settings_json(const Settings& settings) {
  return lenient_text(settings_document(settings), 2) + "\n";
}

std::string data_signature(const Settings& settings) {
  Json document = settings_document(settings);
  Json values;
  for (const ConfigKey& key : config_keys()) {
    if (key.sweep == InSweep::shares_nothing) values.push_back(document[pointer_to(key)]);
  }
  return lenient_text(values, -1);
}

std::string group_signature(const Settings& settings) {
  Json document = settings_document(settings);
  for (const ConfigKey& key : config_keys()) {
    if (key.sweep == InSweep::shares_group) document[pointer_to(key)] = nullptr;
  }
  return lenient_text(document, -1);
}

std::vector<std::string> forbidden_changes(const std::string& before, const std::string& now) {
  // Reading a config again gives it the defaults of any keys that later releases have added.
  const Json old_values = settings_document(read_settings(before, "")).flatten();
  const Json new_values = settings_document(read_settings(now, "")).flatten();
  const double growth =
      new_values.value("/training/epochs", 1.0) / old_values.value("/training/epochs", 1.0);
  Json all = old_values;
  all.update(new_values);
  std::vector<std::string> changes;
  for (const auto& entry : all.items()) {
    const Json was = old_values.value(entry.key(), Json());
    const Json is = new_values.value(entry.key(), Json());
    const std::string path = as_key_path(entry.key());
    if (was == is || resume_allows(path, was, is, growth)) continue;
    changes.push_back(
        fmt::format("{} was {} and is now {}", path, lenient_text(was, -1), lenient_text(is, -1)));
  }
  return changes;
}

}  // namespace matchstick::detail
