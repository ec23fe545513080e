#pragma once

#include "core/src/config/json.hpp"
#include "core/src/table/notation.hpp"

namespace matchstick::detail {

Json notation_json(const Notation& notation);
Notation read_notation(const JsonNode& block);

}  // namespace matchstick::detail
