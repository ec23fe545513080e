#pragma once

#include "core/src/config/json.hpp"

namespace matchstick::test {

/// Makes the contents of configs/schema.json from the key table and the catalogs.
detail::Json generate_schema();

}  // namespace matchstick::test
