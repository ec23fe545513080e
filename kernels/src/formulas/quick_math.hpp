#pragma once

// Functions of which the fused kernels ask for the GPU's quick form. That loses a few of float32's
// last bits, which their 16-bit operands can't show.

#include <cmath>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

#if defined(MATCHSTICK_QUICK_MATH) && defined(__CUDA_ARCH__)

MATCHSTICK_HD float exponential(float x) { return __expf(x); }
MATCHSTICK_HD float logarithm(float x) { return __logf(x); }
MATCHSTICK_HD float quotient(float a, float b) { return __fdividef(a, b); }
/// These kernels flush subnormal numbers in every instruction.
MATCHSTICK_HD float flush_tiny(float value) { return value; }

#else

template <class T>
MATCHSTICK_HD T exponential(T x) {
  return std::exp(x);
}

template <class T>
MATCHSTICK_HD T logarithm(T x) {
  return std::log(x);
}

MATCHSTICK_HD float quotient(float a, float b) { return a / b; }

/// The moments of a dead unit shrink for ever, and subnormal numbers are very slow on CPUs.
MATCHSTICK_HD float flush_tiny(float value) { return std::abs(value) < 1e-30F ? 0 : value; }

#endif

}  // namespace matchstick::detail
