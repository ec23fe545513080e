#pragma once

#include "kernels/internal/backend.hpp"

namespace matchstick::detail {

/// Does `ops::matmul`, and then a dense layer's bias and ReLU. The ReLU needs a bias.
void multiply(Stream& stream, Product product);

}  // namespace matchstick::detail
