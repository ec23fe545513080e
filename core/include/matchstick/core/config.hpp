#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace matchstick {

/// A checked JSON config. Each mistake throws an `InputError` that gives the key's path.
class Config {
 public:
  /// Makes a config that has the default recipe and no data.
  Config() = default;
  /// Reads a file, and applies changes such as "training.epochs=5" before checking it.
  static Config load(const std::filesystem::path& file,
                     const std::vector<std::string>& changes = {});
  /// Paths in the text are relative to `folder`.
  static Config parse(std::string_view json, const std::filesystem::path& folder = ".");

  /// Changes one key, such as "model.layers[0].units". The value is JSON, or else plain text. If
  /// the result is not valid, it throws and changes nothing. In "data.label_map.yes." and the like,
  /// all the rest of the key is the label.
  Config& set(std::string_view key, std::string_view value);

  /// The config as it was given, with its changes.
  const std::string& json() const { return json_; }
  /// The folder that its relative paths start from.
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::string json_ = "{}";
  std::filesystem::path folder_ = ".";
};

}  // namespace matchstick
