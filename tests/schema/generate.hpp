#pragma once

#include "core/src/config/json.hpp"

namespace matchstick::test {

/// What configs/schema.json should hold: outline.json, completed from the parser's options. Throws
/// if an option or a type has no description there.
detail::Json generate_schema();

}  // namespace matchstick::test
