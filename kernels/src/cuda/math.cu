#include "kernels/src/ops/math_formulas.hpp"
