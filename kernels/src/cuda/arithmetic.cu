#include "kernels/src/ops/arithmetic_formulas.hpp"

namespace matchstick::detail {

MATCHSTICK_COMPILE(Scaled);
MATCHSTICK_COMPILE(ScaledSum);
MATCHSTICK_COMPILE(AddScaledSum);
MATCHSTICK_COMPILE(Rank1Update);

}  // namespace matchstick::detail
