#pragma once

// These are the formulas of math.hpp. Only math.cpp and math.cu include them.

#include <matchstick/kernels/math.hpp>

#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

MATCHSTICK_FORMULA(Sqrt, Reals, (T a), std::sqrt(a));
MATCHSTICK_FORMULA(Exp, Reals, (T a), std::exp(a));
MATCHSTICK_FORMULA(Log, Reals, (T a), std::log(a));
MATCHSTICK_FORMULA(Log2, Reals, (T a), std::log2(a));
MATCHSTICK_FORMULA(Log10, Reals, (T a), std::log10(a));
MATCHSTICK_FORMULA(Sin, Reals, (T a), std::sin(a));
MATCHSTICK_FORMULA(Cos, Reals, (T a), std::cos(a));
MATCHSTICK_FORMULA(Tan, Reals, (T a), std::tan(a));
MATCHSTICK_FORMULA(Asin, Reals, (T a), std::asin(a));
MATCHSTICK_FORMULA(Acos, Reals, (T a), std::acos(a));
MATCHSTICK_FORMULA(Atan, Reals, (T a), std::atan(a));
MATCHSTICK_FORMULA(Sinh, Reals, (T a), std::sinh(a));
MATCHSTICK_FORMULA(Cosh, Reals, (T a), std::cosh(a));
MATCHSTICK_FORMULA(Asinh, Reals, (T a), std::asinh(a));
MATCHSTICK_FORMULA(Acosh, Reals, (T a), std::acosh(a));
MATCHSTICK_FORMULA(Atanh, Reals, (T a), std::atanh(a));
MATCHSTICK_FORMULA(Ceil, Reals, (T a), std::ceil(a));
MATCHSTICK_FORMULA(Floor, Reals, (T a), std::floor(a));
MATCHSTICK_FORMULA(Trunc, Reals, (T a), std::trunc(a));
MATCHSTICK_FORMULA(Round, Reals, (T a), std::round(a));
MATCHSTICK_FORMULA(Sign, Reals, (T a), a > 0 ? T(1) : a < 0 ? T(-1) : T(0));
MATCHSTICK_FORMULA(Signum, Reals, (T a), a != a ? a : std::copysign(T(1), a));
MATCHSTICK_FORMULA(Signbit, Reals, (T a), std::copysign(T(1), a) < 0 ? T(1) : T(0));
MATCHSTICK_FORMULA(Pow, Reals, (T a, T b), std::pow(a, b));
MATCHSTICK_FORMULA(Atan2, Reals, (T a, T b), std::atan2(a, b));
MATCHSTICK_FORMULA(Min, Reals, (T a, T b), smaller(a, b));
MATCHSTICK_FORMULA(Max, Reals, (T a, T b), larger(a, b));

}  // namespace matchstick::detail
