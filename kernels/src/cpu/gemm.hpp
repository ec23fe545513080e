#pragma once

#include "kernels/internal/backend.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {

/// Computes c = alpha a b + beta c with OpenBLAS, and leaves the bias and ReLU to the caller.
/// OpenBLAS's own threads cost more than they gain on small shapes, so each of the pool's threads
/// multiplies a part of c.
void gemm_on_cpu(ThreadPool& pool, const Product& product);

}  // namespace matchstick::detail
