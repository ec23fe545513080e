#include "kernels/src/ops/derivative_formulas.hpp"

namespace matchstick::detail {

MATCHSTICK_COMPILE(CustomErrorMap<false>);
MATCHSTICK_COMPILE(CustomErrorMap<true>);

}  // namespace matchstick::detail
