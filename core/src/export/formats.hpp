#pragma once

#include "core/src/export/trace.hpp"

namespace matchstick::detail {

/// The bytes of an ONNX file.
std::string onnx_bytes(const Trace& model);

/// The text of a standalone C++ header. The trace must be in float64, and `name` gives the
/// namespace.
std::string header_text(const Trace& model, std::string_view name);

}  // namespace matchstick::detail
