#pragma once

// Traces the encoding of a model's columns.

#include "core/src/preprocess/preprocessor.hpp"
#include "layers/internal/expression.hpp"

namespace matchstick::detail {

/// The network's inputs, from the caller's numbers of the given type and the caller's text.
Expression trace_columns(const Preprocessor& preprocessor, ValueType number_type);

}  // namespace matchstick::detail
