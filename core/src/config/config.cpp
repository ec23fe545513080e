#include <charconv>

#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"
#include "core/src/support/files.hpp"

namespace matchstick {
namespace {

using detail::Json;
using detail::reject;

/// Steps into `parent` by one part of a key, making the way where there is none.
Json& child_of(Json& parent, std::string_view key, std::string_view part) {
  if (part.empty()) reject(R"("{}" is not a key such as training.epochs)", key);
  std::size_t index = 0;
  const bool is_label =
      key.starts_with("data.class_weights.") || key.starts_with("data.label_map.");
  if (!is_label && std::from_chars(part.begin(), part.end(), index).ptr == part.end()) {
    if (!parent.is_array() || index >= parent.size()) {
      reject("{}: the config has no item {} there", key, part);
    }
    return parent[index];
  }
  if (parent.is_string()) {  // a short form, which now needs its long one
    parent = Json{{key.starts_with("data.") ? "path" : "type", parent}};
  }
  if (!parent.is_null() && !parent.is_object()) {
    reject(R"({}: "{}" would be inside a value that has no keys)", key, part);
  }
  return parent[std::string(part)];
}

void change(Json& document, std::string_view key, std::string_view value) {
  std::string dotted(key);
  std::ranges::replace(dotted, '[', '.');
  std::erase(dotted, ']');
  if (std::ranges::count(dotted, '.') >= detail::deepest_json) {
    reject("a key has more than {} parts", detail::deepest_json);
  }
  Json* place = &document;
  constexpr std::string_view swept = "sweep.";  // whose own keys have dots in them
  if (key.starts_with(swept))
    place = &child_of(child_of(document, key, "sweep"), key, key.substr(swept.size()));
  for (std::size_t start = 0; start <= dotted.size() && !key.starts_with(swept);) {
    const std::size_t end = std::min(dotted.find('.', start), dotted.size());
    place = &child_of(*place, key, std::string_view(dotted).substr(start, end - start));
    start = end + 1;
  }
  const bool is_json = Json::accept(value) || value.starts_with('{') || value.starts_with('[');
  *place = is_json
               ? detail::with_context(std::string(key), [&] { return detail::parse_json(value); })
               : Json(value);
}

std::string text_of(const Json& document) {
  try {
    return document.dump(2);
  } catch (const Json::type_error&) {
    reject("a key or value is not valid UTF-8");
  }
}

}  // namespace

Config Config::parse(std::string_view json, const std::filesystem::path& folder) {
  Config config;
  config.json_ = json;
  config.folder_ = std::filesystem::absolute(folder.empty() ? "." : folder);
  detail::read_settings(config);
  return config;
}

Config detail::changed_config(std::string_view json, const std::filesystem::path& folder,
                              const std::vector<std::string>& changes) {
  Json document = parse_json(json);
  for (const std::string_view assignment : changes) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) {
      reject(R"(the change "{}" is not of the form KEY=VALUE)", assignment);
    }
    change(document, assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return Config::parse(text_of(document), folder);
}

Config Config::load(const std::filesystem::path& file, const std::vector<std::string>& changes) {
  constexpr std::size_t max_bytes = std::size_t{16} << 20;
  const std::string text = detail::read_file(file, max_bytes);
  return detail::with_context(
      file.string(), [&] { return detail::changed_config(text, file.parent_path(), changes); });
}

Config& Config::set(std::string_view key, std::string_view value) {
  Json document = detail::parse_json(json_);
  change(document, key, value);
  return *this = parse(text_of(document), folder_);
}

}  // namespace matchstick
