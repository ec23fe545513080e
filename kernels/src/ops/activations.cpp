#include "kernels/src/ops/activation_formulas.hpp"
