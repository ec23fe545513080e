#include "kernels/internal/layer_ops.hpp"

#include "kernels/src/ops/activation_calls.hpp"
#include "kernels/src/ops/layer_calls.hpp"

namespace matchstick::detail {

void ActivationValue::operator()(Stream& stream, View out, const Operand& a) const {
  map_activation<ValueOf>(formula, signature, stream, out, {a});
}

void activation_backward(Stream& stream, const ActivationFormula& formula, View out,
                         ConstView input, ConstView gradient) {
  map_activation<BackwardOf>(formula, "activation_backward(out, input, gradient)", stream, out,
                             {input, gradient});
}

void relu_backward_in_strips(Stream& stream, View gradient, ConstView outputs, View strip_sums) {
  using Call = ReluStripsCall;
  launch(stream, Call{static_cast<Call::Eight<Half>*>(gradient.data),
                      static_cast<const Call::Eight<Half>*>(outputs.data),
                      static_cast<Call::Eight<float>*>(strip_sums.data), gradient.rows,
                      gradient.columns / Call::width, Codec<Half>(gradient.scalar)});
}

void multiply_add(Stream& stream, View out, const Operand& a, const Operand& b, const Operand& c) {
  apply(MultiplyAdd(), "multiply_add(out, a, b, c)", stream, out, {a, b, c});
}

void column_dot(Stream& stream, View out, ConstView a, ConstView b) {
  const Checks checks("column_dot(out, a, b)");
  checks.shape(0, out, 1, a.columns);
  checks.scalar(0, out, arithmetic_of(a.scalar));
  checks.shape(2, b, a.rows, a.columns);
  checks.scalar(2, b, a.scalar);
  launch(stream, RowDotCall{out.transposed(), a.transposed(), b.transposed()});
}

void normalize_rows(Stream& stream, View out, ConstView input, double epsilon) {
  Checks("normalize_rows(out, input)").alike(stream, out, {input});
  launch(stream, NormalizeCall{out, input, {}, epsilon});
}

void normalize_rows_backward(Stream& stream, View out, ConstView input, ConstView gradient,
                             double epsilon) {
  Checks("normalize_rows_backward(out, input, gradient)").alike(stream, out, {input, gradient});
  launch(stream, NormalizeCall{out, input, gradient, epsilon});
}

}  // namespace matchstick::detail
