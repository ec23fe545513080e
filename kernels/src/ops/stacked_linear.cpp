#include "kernels/src/ops/stacked_linear_call.hpp"

namespace matchstick::detail {

void stacked_linear(Stream& stream, const StackedLinear& layer) {
  const Index rows = layer.outputs.rows;
  launch(stream,
         StackedLinearCall{layer.outputs, layer.inputs, layer.weights,
                           static_cast<const float*>(layer.bias.data), rows, layer.inputs.columns,
                           layer.outputs.columns, rows / layer.networks / StackedLinear::row_block,
                           layer.network_stride});
}

}  // namespace matchstick::detail
