#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace matchstick::detail {

/// Gives a count with its noun, such as "1 row" or "2 rows".
inline std::string counted(std::ptrdiff_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace matchstick::detail
