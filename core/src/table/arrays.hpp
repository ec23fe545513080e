#pragma once

// The binary array formats. The first dimension counts the rows, and the others are flattened.

#include "core/src/table/table.hpp"

namespace matchstick::detail {

bool is_npy(std::string_view bytes);
/// NumPy's format: bool, integers, float32 or float64, in either byte order and either layout.
Table parse_npy(Bytes file, std::string source);

bool is_idx(std::string_view bytes);
/// The format of MNIST.
Table parse_idx(Bytes file, std::string source);

}  // namespace matchstick::detail
