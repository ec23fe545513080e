#include "core/src/config/keys.hpp"

#include <algorithm>

namespace matchstick::detail {

const ConfigKey* enclosing_key(std::string_view path) {
  const ConfigKey* innermost = nullptr;
  for (const ConfigKey& key : config_keys()) {
    if (path.substr(0, path.find_first_of(".[", key.path.size())) == key.path) innermost = &key;
  }
  return innermost;
}

std::vector<std::string> key_names(std::string_view block) {
  std::vector<std::string> names;
  for (const ConfigKey& key : config_keys()) {
    if (key.block() == block) names.emplace_back(key.name());
  }
  return names;
}

std::vector<std::string> dialect_keys() {
  std::vector<std::string> names;
  for (const ConfigKey& key : config_keys()) {
    if (key.type.read_dialect) names.emplace_back(key.name());
  }
  return names;
}

std::vector<Option> block_options(std::string_view block, std::string_view type) {
  std::vector<Option> options;
  for (const ConfigKey& key : config_keys()) {
    const bool applies = key.owners.empty() || std::ranges::count(key.owners, type) > 0;
    if (key.block() != block || !applies) continue;
    Option& option = options.emplace_back(key.type.option.value());
    option.name = key.name();
    option.description = key.description;
  }
  return options;
}

}  // namespace matchstick::detail
