#include "apps/cli/commands.hpp"
#include "core/src/config/json.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::cli {
namespace {

using detail::Json;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// --target, --set and --device, as changes to a config.
std::vector<std::string> all_changes(const Arguments& arguments) {
  std::vector<std::string> all = arguments.changes;
  if (const auto& target = arguments.target; !target.empty()) {
    all.push_back("data.target=" + text_of(target.size() == 1 ? Json(target[0]) : Json(target)));
  }
  if (const std::string& device = arguments.device; !device.empty()) {
    all.push_back("training.device=" +
                  (device == "auto" ? device : arguments.chosen_device().name()));
  }
  return all;
}

}  // namespace

Config Arguments::load_config() const {
  const std::filesystem::path extension = std::filesystem::path(config).extension();
  const bool is_json = extension == ".json" || extension == ".jsonc";
  if (!is_json && !target.empty()) return table_config(config);
  try {
    return Config::load(config, all_changes(*this));
  } catch (const InputError& error) {
    if (is_json) throw;
    detail::reject("{}\nif {} is a table, name the column to predict with --target", error.what(),
                   config);
  }
}

Config Arguments::table_config(const std::string& table) const {
  return detail::changed_config(text_of({{"data", {{"train", table}}}}), ".", all_changes(*this));
}

detail::DataSettings Arguments::data_settings(std::vector<std::string> other_keys) const {
  std::vector<std::string> keys = std::move(other_keys);
  keys.insert(keys.end(), detail::dialect_keys().begin(), detail::dialect_keys().end());
  for (std::string& key : keys) key.insert(0, "data.");
  for (const std::string& change : changes) {
    if (std::ranges::none_of(keys,
                             [&](const std::string& key) { return change.starts_with(key); })) {
      detail::reject("--set {}: this command takes only {}", change, fmt::join(keys, ", "));
    }
  }
  detail::DataSettings settings =
      detail::read_settings(detail::changed_config("{}", ".", all_changes(*this))).data;
  settings.train = {data, targets, settings.dialect};
  return settings;
}

Device Arguments::chosen_device() const {
  return detail::with_context("--device",
                              [&] { return Device::parse(device.empty() ? "auto" : device); });
}

}  // namespace matchstick::cli
