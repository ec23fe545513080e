#pragma once

#include "core/src/export/trace.hpp"

namespace matchstick::detail {

/// An ONNX file, from a trace in float32.
std::string onnx_bytes(const Trace& model);

/// A C++ header that stands alone, from a trace in float64. Its namespace is made from `name`.
std::string header_text(const Trace& model, std::string_view name);

}  // namespace matchstick::detail
