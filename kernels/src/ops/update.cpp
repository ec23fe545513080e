#include "kernels/src/ops/update_calls.hpp"

namespace matchstick::detail {

void update_parameters(Stream& stream, const UpdateRule& rule, const UpdateOperands& operands) {
  launch(stream, UpdateCall{rule, operands});
}

}  // namespace matchstick::detail
