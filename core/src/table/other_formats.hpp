#pragma once

#include <string>
#include <string_view>

namespace matchstick::detail {

/// Throws if a file's first bytes are those of a well-known format that Matchstick doesn't read.
/// The message names the format and a way to convert it.
void reject_other_formats(std::string_view start, const std::string& source);

}  // namespace matchstick::detail
