#pragma once

// Strict JSON reading, with errors that give the path of the value.

#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>

#include "layers/internal/options.hpp"

namespace matchstick::detail {

using Json = nlohmann::ordered_json;

inline constexpr int max_json_depth = 32;

/// Allows comments. Refuses repeated keys, very many keys and very deep nesting.
Json parse_json(std::string_view text);

/// Whether the value of a change such as `--set KEY=VALUE` is meant as JSON, and not as plain text.
bool looks_like_json(std::string_view value);

/// A value within a document, with its path. Its methods throw an `InputError` that starts with the
/// path if the value is not what they expect.
class JsonNode {
 public:
  JsonNode(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  const Json& json() const { return *json_; }
  const std::string& path() const { return path_; }

  /// Throws unless this is an object with no other keys than these.
  void allow_keys(const std::vector<std::string>& keys) const;
  /// Returns an object's member, unless it is absent or null.
  std::optional<JsonNode> find(const std::string& key) const;
  JsonNode at(const std::string& key) const;
  /// Returns the items of a list.
  std::vector<JsonNode> items() const;

  /// Reads a value that isn't a list or an object.
  OptionValue plain() const;
  /// Reads such a value, or a list of numbers.
  OptionValue option_value() const;
  /// Reads a value of the option's type and range.
  OptionValue as(const Option& option) const { return checked_value(path_, option, plain()); }
  double number() const { return std::get<double>(as({.fallback = 0.0})); }
  /// Reads a whole number from 0 to `maximum`.
  Index count(Index maximum = std::numeric_limits<Index>::max()) const;
  /// Reads text, which must be one of the `choices` if there are any.
  std::string text(std::vector<std::string> choices = {}) const;
  /// Reads a path that is relative to `folder`, and makes it absolute.
  std::filesystem::path file_path(const std::filesystem::path& folder) const;

  /// Adds this object's members to `base`, and checks the result. An optional option stays absent
  /// if its value is null or "auto".
  Spec options(Spec base, std::span<const Option> declared) const;
  /// Reads "relu" or {"type": "relu", ...}. If there is a `recipe`, an object without a type
  /// changes that. `what` names the family for errors, as in "a layer".
  Spec spec(std::string_view what, const Catalog& catalog, const Spec* recipe = nullptr) const;

  /// Throws an error saying that the value must be `expected`.
  [[noreturn]] void reject_type(std::string_view expected) const;

 private:
  std::string path_to(const std::string& key) const;

  const Json* json_;
  std::string path_;
};

/// Returns a spec's options as an object, without its type.
Json options_json(const Spec& spec);
/// Returns the form that `JsonNode::spec` reads.
Json spec_json(const Spec& spec);
Json layers_json(const std::vector<Spec>& layers);
std::vector<Spec> read_layers(const JsonNode& list);

}  // namespace matchstick::detail
