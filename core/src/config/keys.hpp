#pragma once

// The table of config keys. Reading and writing a config, `--set`, the rules for resuming and
// sweeping, and configs/schema.json all follow from it. Layers and losses declare their own keys.

#include <functional>

#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"

namespace matchstick::detail {

/// The values that a key takes, and where `Settings` keeps them. See key_types.hpp.
struct KeyType {
  /// Describes a single value. If there is no `read`, the `Spec` of the key's block holds it.
  std::optional<Option> option = {};
  /// Describes any other value, as the text of a JSON Schema.
  std::string_view schema = {};
  Json default_value = {};  ///< It is read if the config lacks the key, unless it is null.
  std::function<void(const JsonNode&, Settings&)> read = {};
  /// If it returns nothing, a run's `config.json` doesn't have the key.
  std::function<std::optional<Json>(const Settings&)> write = {};
  /// A dialect key has these two as well, because each source can have its own value.
  std::function<void(const JsonNode&, Dialect&)> read_dialect = {};
  std::function<Json(const Dialect&)> write_dialect = {};
  bool has_free_names = false;  ///< Whether it is an object whose names the user chooses.
};

/// How a key's value may differ from the one in the checkpoint that a run resumes.
enum class OnResume : std::uint8_t {
  fixed,
  may_change,
  may_move,  ///< A source's path and dialect may change.
  may_grow,  ///< It may rise in proportion to `training.epochs`.
};

/// What two candidates of a sweep can still share if they differ in a key.
enum class InSweep : std::uint8_t {
  refused,       ///< The key can't be swept.
  shares_group,  ///< They can train in one group, with the same kernel launches.
  shares_data,   ///< They can train on the same encoded rows.
  shares_nothing,
};

struct ConfigKey {
  std::string_view path;  ///< For example, "training.epochs".
  KeyType type;
  OnResume resume;
  InSweep sweep;
  std::string_view description;
  /// The types of optimizer or schedule that have this key. If it is empty, all of them do.
  std::vector<std::string_view> owners = {};

  /// These two split the path at its dot. The block of a top-level key is empty.
  std::string_view block() const {
    return path.substr(0, std::max(path.size() - name().size(), std::size_t{1}) - 1);
  }
  std::string_view name() const { return path.substr(path.find('.') + 1); }
};

/// Returns every key in the order in which a config is read, so a block comes before its keys.
const std::vector<ConfigKey>& config_keys();

/// Returns the key with this path, or else the innermost key that contains it, or else null. So
/// "model.layers[0].units" gives the key "model.layers".
const ConfigKey* enclosing_key(std::string_view path);

/// Returns the names of a block's keys. The top level is the block "".
std::vector<std::string> key_names(std::string_view block);
/// Returns the names of those keys of `data` that say how a file is written.
std::vector<std::string> dialect_keys();

/// Returns the options of the block "training", or of one type of "optimizer" or "schedule".
std::vector<Option> block_options(std::string_view block, std::string_view type = {});
const Catalog& optimizer_catalog();
const Catalog& schedule_catalog();

}  // namespace matchstick::detail
