#pragma once

#include "kernels/internal/backend.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {

/// Computes the whole of a product in float32 or float64, with its bias and ReLU. Each of the
/// pool's threads takes a part of c, and the result doesn't depend on their number.
void gemm_on_cpu(ThreadPool& pool, const Product& product);

}  // namespace matchstick::detail
