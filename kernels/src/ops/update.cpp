#include "kernels/internal/layer_ops.hpp"
#include "kernels/src/ops/update_calls.hpp"

namespace matchstick::detail {

void update_parameters(Stream& stream, const UpdateRule& rule, const UpdateOperands& operands) {
  launch(stream, UpdateCall{rule, operands});
}

void clip_norm(Stream& stream, View gradients, double limit, View scratch) {
  column_dot(stream, scratch, gradients.transposed(), gradients.transposed());
  apply(ClipNorm(), "clip_norm(out, gradients, norm, limit)", stream, gradients,
        {gradients, scratch, limit});
}

}  // namespace matchstick::detail
