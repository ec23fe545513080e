#pragma once

#include "core/src/config/data_settings.hpp"
#include "core/src/config/json.hpp"

namespace matchstick::detail {

/// An absolute path, from one that is relative to `folder`.
std::filesystem::path read_path(const JsonNode& node, const std::filesystem::path& folder);

/// The keys of `data`, apart from the dialect's.
const std::vector<std::string>& data_keys();

DataSettings read_data(const JsonNode& block, const std::filesystem::path& folder);
/// The form that `read_data` reads.
Json data_json(const DataSettings& data);

}  // namespace matchstick::detail
