// The operations of activations.hpp that training never calls.

#include "kernels/src/ops/activation_calls.hpp"
#include "kernels/src/ops/custom_error_map.hpp"

namespace matchstick::detail {

void ActivationDerivative::operator()(Stream& stream, View out, const Operand& a) const {
  map_activation<DerivativeOf>(formula, signature, stream, out, {a});
}

}  // namespace matchstick::detail

namespace matchstick::ops {

void custom_error(Stream& stream, View out, const Operand& v, const Operand& ideal,
                  const CustomError& settings) {
  apply(detail::CustomErrorMap<false>(settings), "custom_error(out, v, ideal)", stream, out,
        {v, ideal});
}

void custom_error_derivative(Stream& stream, View out, const Operand& v, const Operand& ideal,
                             const CustomError& settings) {
  apply(detail::CustomErrorMap<true>(settings), "custom_error_derivative(out, v, ideal)", stream,
        out, {v, ideal});
}

}  // namespace matchstick::ops
