#pragma once

#include "core/src/config/json.hpp"
#include "core/src/data/data_settings.hpp"

namespace matchstick::detail {

/// An absolute path, from one that is relative to `folder`.
std::filesystem::path read_path(const Node& node, const std::filesystem::path& folder);

/// The keys of `data`, apart from the dialect's.
const std::vector<std::string>& data_keys();

DataSettings read_data(const Node& block, const std::filesystem::path& folder);
/// The form that `read_data` reads.
Json data_json(const DataSettings& data);

}  // namespace matchstick::detail
