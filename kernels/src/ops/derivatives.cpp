#include "kernels/src/ops/derivative_formulas.hpp"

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
