#pragma once

#include "kernels/internal/backend.hpp"

namespace matchstick::detail {

/// `ops::matmul` with the extras that a dense layer needs. ReLU needs a bias before it.
void multiply(Stream& stream, Product product);

}  // namespace matchstick::detail
