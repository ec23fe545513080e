#include "kernels/src/operations/math_formulas.hpp"
