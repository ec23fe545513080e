#pragma once

// A preprocessor as the model file holds it. The labels stand apart, under a key of their own.

#include "core/src/config/json.hpp"
#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

Json preprocessor_json(const Preprocessor& preprocessor);
/// Throws unless the parts fit together.
Preprocessor read_preprocessor(const JsonNode& block, const JsonNode& labels);

}  // namespace matchstick::detail
