#include <algorithm>
#include <charconv>

#include "core/src/config/keys.hpp"
#include "core/src/support/files.hpp"

namespace matchstick {
namespace {

using detail::Json;
using detail::reject;

/// Returns the member of `parent` that has this name, and makes it if it is absent.
Json& member_of(Json& parent, std::string_view key, const std::string& name) {
  if (!parent.is_null() && !parent.is_object()) {
    reject(R"({}: "{}" would be inside a value that has no keys)", key, name);
  }
  return parent[name];
}

/// Follows one part of a key, which is a name or an index.
Json& child_of(Json& parent, std::string_view key, std::string_view part) {
  if (part.empty()) reject(R"("{}" is not a key such as training.epochs)", key);
  std::size_t index = 0;
  if (const auto [end, error] = std::from_chars(part.begin(), part.end(), index);
      end == part.end()) {
    if (error != std::errc() || !parent.is_array() || index >= parent.size()) {
      reject("{}: the config has no item {} there", key, part);
    }
    return parent[index];
  }
  if (parent.is_string()) {  // A short form such as "relu" or "train.csv" becomes an object.
    parent = Json{{key.starts_with("data.") ? "path" : "type", parent}};
  }
  return member_of(parent, key, std::string(part));
}

/// Follows `path`, which is `key` or its first parts, and makes the objects on the way.
Json& follow(Json& document, std::string_view key, std::string path) {
  std::ranges::replace(path, '[', '.');
  std::erase(path, ']');
  if (std::ranges::count(path, '.') >= detail::max_json_depth) {
    reject("a key has more than {} parts", detail::max_json_depth);
  }
  Json* place = &document;
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    place = &child_of(*place, key, std::string_view(path).substr(start, end - start));
    start = end + 1;
  }
  return *place;
}

/// In an object whose names the user chooses, such as labels, all the rest of a key is one name. It
/// may have dots and brackets, and it may be written as a JSON string.
Json& place_of(Json& document, std::string_view key) {
  const detail::ConfigKey* outer = detail::enclosing_key(key);
  const bool is_free_name = outer != nullptr && outer->type.has_free_names &&
                            key.size() > outer->path.size() + 1 && key[outer->path.size()] == '.';
  if (!is_free_name) return follow(document, key, std::string(key));
  const std::string_view name = key.substr(outer->path.size() + 1);
  const bool is_quoted = name.starts_with('"') && Json::accept(name);
  return member_of(follow(document, key, std::string(outer->path)), key,
                   is_quoted ? Json::parse(name).get<std::string>() : std::string(name));
}

void change(Json& document, std::string_view key, std::string_view value) {
  place_of(document, key) =
      detail::looks_like_json(value)
          ? detail::with_context(std::string(key), [&] { return detail::parse_json(value); })
          : Json(value);
}

/// Finds the = of KEY=VALUE. It skips any within a quoted label, as in `data.label_map."<=5"=low`.
std::size_t find_equals(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::size_t quote = assignment.find(".\"");
  const std::size_t end =
      quote < equals ? assignment.find("\"=", quote + 2) : std::string_view::npos;
  return end != std::string_view::npos ? end + 1 : equals;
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
    const std::size_t equals = find_equals(assignment);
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
