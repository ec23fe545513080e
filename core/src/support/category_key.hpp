#pragma once

// When two texts are the same category or label.

#include "core/src/support/text.hpp"

namespace matchstick::detail {

/// The form in which categories and labels are compared: normalized, 1.0 as 1, and TRUE as true.
std::string category_key(std::string_view text);

/// Names two of the texts that differ only in case, in their letters' width or by a full stop.
std::optional<std::string> look_alikes(const std::vector<std::string>& texts);

}  // namespace matchstick::detail
