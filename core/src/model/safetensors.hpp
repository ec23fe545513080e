#pragma once

// The safetensors format: the header's length in 8 bytes, a JSON header, and the tensors' bytes.

#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

struct Safetensors {
  std::map<std::string, std::string> metadata;
  NamedTensors tensors;
};

/// Reads F32, F64, F16 and BF16 tensors as float32. Every byte of the data must belong to one.
Safetensors parse_safetensors(std::string_view bytes);

std::string safetensors_bytes(const Safetensors& file);

/// Moves the tensors whose names have a prefix out of `all`, and gives them without it.
NamedTensors take_prefixed(NamedTensors& all, const std::string& prefix);

}  // namespace matchstick::detail
