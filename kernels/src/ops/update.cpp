#include "kernels/internal/layer_ops.hpp"
#include "kernels/src/ops/update_calls.hpp"

namespace matchstick::detail {

void update_parameters(Stream& stream, const UpdateRule& rule, const UpdateOperands& operands) {
  launch(stream, UpdateCall{rule, operands});
}

void clip_norm(Stream& stream, View gradients, double limit, View scratch,
               const StepScaling& scaling) {
  column_dot(stream, scratch, gradients.transposed(), gradients.transposed());
  launch(stream,
         ClipCall{static_cast<float*>(gradients.data), gradients.columns,
                  static_cast<const float*>(scratch.data), static_cast<float>(limit), scaling});
}

}  // namespace matchstick::detail
