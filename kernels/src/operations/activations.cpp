#include "kernels/src/operations/activation_formulas.hpp"
