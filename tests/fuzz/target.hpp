#pragma once

// A fuzz target may throw `InputError`. Any other exception, and any sanitizer report, is a
// finding.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <matchstick/kernels/error.hpp>
#include <string_view>

#include "core/src/table/table.hpp"

#define FUZZ_TARGET(function)                                                         \
  extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { \
    try {                                                                             \
      function(std::string_view(reinterpret_cast<const char*>(data), size));          \
    } catch (const matchstick::InputError& error) {                                   \
      matchstick::fuzz::require(*error.what() != '\0');                               \
    }                                                                                 \
    return 0;                                                                         \
  }

namespace matchstick::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Touches all that a table says it holds. A value is finite, or else it is a gap.
inline void check_values(const detail::Table& table) {
  for (Index row = 0; row < table.rows; ++row) {
    for (Index column = 0; column < table.columns(); ++column) {
      const double value = table(row, column);
      require(!std::isinf(value));
      if (table.fields[column].kind != detail::Kind::text || std::isnan(value)) continue;
      require(value < static_cast<double>(table.fields[column].texts.size()));
    }
  }
}

}  // namespace matchstick::fuzz
