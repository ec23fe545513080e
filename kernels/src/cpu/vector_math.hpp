#pragma once

// This header tells g++ that glibc's libmvec has vector forms of these functions. glibc itself says
// so only under -ffast-math, which would change what NaN and infinity do.

#include <cmath>

#if defined(MATCHSTICK_LIBMVEC) && !defined(__clang__)
#define MATCHSTICK_VECTOR_FORM(name)                                             \
  extern "C" float name##f(float) noexcept __attribute__((simd("notinbranch"))); \
  extern "C" double name(double) noexcept __attribute__((simd("notinbranch")))

MATCHSTICK_VECTOR_FORM(erf);
MATCHSTICK_VECTOR_FORM(exp);
MATCHSTICK_VECTOR_FORM(log);
MATCHSTICK_VECTOR_FORM(log1p);
MATCHSTICK_VECTOR_FORM(log2);
MATCHSTICK_VECTOR_FORM(log10);
MATCHSTICK_VECTOR_FORM(sin);
MATCHSTICK_VECTOR_FORM(cos);
MATCHSTICK_VECTOR_FORM(tan);
MATCHSTICK_VECTOR_FORM(asin);
MATCHSTICK_VECTOR_FORM(acos);
MATCHSTICK_VECTOR_FORM(atan);
MATCHSTICK_VECTOR_FORM(sinh);
MATCHSTICK_VECTOR_FORM(cosh);
MATCHSTICK_VECTOR_FORM(tanh);
MATCHSTICK_VECTOR_FORM(asinh);
MATCHSTICK_VECTOR_FORM(acosh);
MATCHSTICK_VECTOR_FORM(atanh);

#undef MATCHSTICK_VECTOR_FORM
#define MATCHSTICK_HAS_VECTOR_MATH
#endif
