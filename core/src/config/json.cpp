#include "core/src/config/json.hpp"

#include <set>
#include <tuple>

#include "core/src/config/settings.hpp"
#include "kernels/internal/errors.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {

Json parse_json(std::string_view text) {
  // The parser would take a NUL byte for the end of the text, and ignore the rest.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    reject("not valid JSON: byte {} is NUL; if the file is UTF-16, save it as UTF-8", nul + 1);
  }
  using Event = Json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Event event, const Json& value) {
    if (depth > max_json_depth) reject("the JSON is nested more than {} deep", max_json_depth);
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(value.get<std::string>()).second) {
      reject("the key {} is given twice in one object", value.dump());
    }
    if (event == Event::key && std::ssize(keys.back()) > max_json_keys) {
      reject("an object has more than {} keys", max_json_keys);
    }
    return event == Event::object_start || event == Event::array_start || event == Event::key;
  };
  try {
    // With a callback, the parser scans a list again after each object in it. The checking pass
    // therefore keeps no values, and a second pass builds them.
    std::ignore = Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    reject("not valid JSON: {}", message.substr(message.find("] ") + 2));
  }
}

bool looks_like_json(std::string_view value) {
  return Json::accept(value) || value.starts_with('{') || value.starts_with('[');
}

std::string JsonNode::path_to(const std::string& key) const {
  return path_.empty() ? key : path_ + "." + key;
}

void JsonNode::reject_type(std::string_view expected) const {
  const std::string found = json_->is_array()    ? "a list"
                            : json_->is_object() ? "an object"
                                                 : json_->dump();
  reject("{}: must be {}, but is {}", path_.empty() ? "the top level" : path_, expected, found);
}

void JsonNode::allow_keys(const std::vector<std::string>& keys) const {
  if (!json_->is_object()) reject_type("an object");
  for (const auto& member : json_->items()) {
    if (std::ranges::count(keys, member.key()) == 0) {
      reject_unknown(path_to(member.key()), member.key(),
                     "a key of " + (path_.empty() ? "a config" : path_), keys);
    }
  }
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  if (!json_->is_object()) reject_type("an object");
  const auto member = json_->find(key);
  if (member == json_->end() || member->is_null()) return std::nullopt;
  return JsonNode(*member, path_to(key));
}

JsonNode JsonNode::at(const std::string& key) const {
  const std::optional<JsonNode> member = find(key);
  if (!member) reject("{}: is missing", path_to(key));
  return *member;
}

std::vector<JsonNode> JsonNode::items() const {
  if (!json_->is_array()) reject_type("a list");
  std::vector<JsonNode> items;
  for (const Json& item : *json_)
    items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
  return items;
}

OptionValue JsonNode::plain() const {
  if (json_->is_boolean()) return json_->get<bool>();
  if (json_->is_string()) return json_->get<std::string>();
  if (!json_->is_number()) reject_type("a single value");
  const bool too_large = json_->is_number_unsigned() && json_->get<std::uint64_t>() > INT64_MAX;
  if (json_->is_number_float() || too_large) return json_->get<double>();
  return json_->get<Index>();
}

Index JsonNode::count(Index maximum) const {
  return std::get<Index>(
      as({.fallback = 0, .minimum = 0, .maximum = static_cast<double>(maximum)}));
}

std::string JsonNode::text(std::vector<std::string> choices) const {
  return std::get<std::string>(as({.fallback = "", .choices = std::move(choices)}));
}

std::filesystem::path JsonNode::file_path(const std::filesystem::path& folder) const {
  if (!json_->is_string() || text().empty()) reject_type("a path");
  // The operating system would end the path at a NUL, and so open another file.
  if (text().find('\0') != std::string::npos) reject_type("a path with no NUL in it");
  std::error_code unreachable;
  const std::filesystem::path path = std::filesystem::absolute(folder / text());
  const std::filesystem::path parent =
      std::filesystem::weakly_canonical(path.parent_path(), unreachable);
  return unreachable ? path : parent / path.filename();
}

OptionValue JsonNode::option_value() const {
  if (!json_->is_array()) return plain();
  std::vector<double> numbers;
  for (const JsonNode& item : items()) numbers.push_back(item.number());
  return numbers;
}

Spec JsonNode::options(Spec base, std::span<const Option> declared) const {
  if (!json_->is_object()) reject_type("an object");
  for (const auto& [key, value] : json_->items()) {
    if (key == "type" && base.type != path_) continue;  // The training block has no type.
    const auto option = std::ranges::find(declared, key, &Option::name);
    const bool known = option != declared.end();
    if (known && (value.is_null() || (option->optional && value == "auto"))) continue;
    const JsonNode node(value, path_to(key));
    const bool takes_list = known && std::holds_alternative<std::vector<double>>(option->fallback);
    base.options[key] = takes_list ? node.option_value() : known ? node.plain() : OptionValue();
  }
  return with_defaults(path_, std::move(base), declared);
}

Spec JsonNode::spec(std::string_view what, const Catalog& catalog, const Spec* recipe) const {
  if (json_->is_string()) {
    return with_defaults(path_, {text()}, options_of(path_, text(), what, catalog));
  }
  if (!json_->is_object()) reject_type(R"(a name, or an object with a "type")");
  const Spec base =
      recipe != nullptr && !json_->contains("type") ? *recipe : Spec{at("type").text()};
  const std::vector<Option>& declared = options_of(path_to("type"), base.type, what, catalog);
  if (!catalog.at(base.type).holds_layers) return options(base, declared);
  Json others = *json_;
  others.erase("layers");
  Spec holder = JsonNode(others, path_).options(base, declared);
  holder.layers = read_layers(at("layers"));
  return holder;
}

Json options_json(const Spec& spec) {
  Json json = Json::object();
  for (const auto& [name, value] : spec.options) {
    json[name] = std::visit([](const auto& plain) { return Json(plain); }, value);
  }
  return json;
}

Json spec_json(const Spec& spec) {
  if (spec.options.empty() && spec.layers.empty()) return spec.type;
  Json json{{"type", spec.type}};
  json.update(options_json(spec));
  if (!spec.layers.empty()) json["layers"] = layers_json(spec.layers);
  return json;
}

Json layers_json(const std::vector<Spec>& layers) {
  Json list = Json::array();
  for (const Spec& layer : layers) list.push_back(spec_json(layer));
  return list;
}

std::vector<Spec> read_layers(const JsonNode& list) {
  const Catalog catalog = layer_catalog();
  std::vector<Spec> layers;
  for (const JsonNode& item : list.items()) layers.push_back(item.spec("a layer", catalog));
  if (layers.empty()) reject("{}: must have at least one layer", list.path());
  return layers;
}

}  // namespace matchstick::detail
