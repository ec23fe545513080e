#pragma once

// JSON as configs use it: strict, and with each value's path at hand for errors.

#include <nlohmann/json.hpp>
#include <optional>

#include "layers/internal/options.hpp"

namespace matchstick::detail {

using Json = nlohmann::ordered_json;

inline constexpr int deepest_json = 32;

/// Allows comments, and refuses repeated keys, very many keys and very deep nesting.
Json parse_json(std::string_view text);

/// A value within a config.
class JsonNode {
 public:
  JsonNode(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  const Json& json() const { return *json_; }
  const std::string& path() const { return path_; }

  /// Throws unless this is an object with no keys but these.
  void allow_keys(const std::vector<std::string>& keys) const;
  /// An object's member, unless it is absent or null.
  std::optional<JsonNode> find(const std::string& key) const;
  JsonNode at(const std::string& key) const;
  /// The items of a list.
  std::vector<JsonNode> items() const;

  /// A value that isn't a list or an object.
  OptionValue plain() const;
  /// A value of the option's type and range.
  OptionValue as(const Option& option) const { return checked_value(path_, option, plain()); }
  double number() const { return std::get<double>(as({.fallback = 0.0})); }
  /// Reads a whole number from 0 to `maximum`.
  Index count(Index maximum = std::numeric_limits<Index>::max()) const;
  std::string text(std::vector<std::string> choices = {}) const;

  /// Adds this object's members to `base`, and checks the result. Null or "auto" leaves an option
  /// that is optional to the run.
  Spec options(Spec base, std::span<const Option> declared) const;
  /// Reads "relu" or {"type": "relu", ...}. With no type, the keys change `recipe`, if there is
  /// one.
  Spec spec(std::string_view what, const Catalog& catalog, const Spec* recipe = nullptr) const;

  /// Throws: this should have been `expected`.
  [[noreturn]] void reject_type(std::string_view expected) const;

 private:
  std::string path_to(const std::string& key) const;

  const Json* json_;
  std::string path_;
};

/// The options alone, as an object.
Json options_json(const Spec& spec);
/// The form that `Node::spec` reads.
Json spec_json(const Spec& spec);
Json layers_json(const std::vector<Spec>& layers);
std::vector<Spec> read_layers(const JsonNode& list);

}  // namespace matchstick::detail
