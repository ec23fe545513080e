#pragma once

// The binary array formats. The first dimension counts the rows, and the others are flattened.

#include "core/src/table/table.hpp"

namespace matchstick::detail {

bool is_npy(std::string_view bytes);
/// Reads NumPy's format: bool, integers or floats, in either byte order and either layout.
Table parse_npy(Bytes file, std::string source);

bool is_idx(std::string_view bytes);
/// Reads the format of MNIST.
Table parse_idx(Bytes file, std::string source);

}  // namespace matchstick::detail
