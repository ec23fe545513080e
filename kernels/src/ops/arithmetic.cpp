#include "kernels/src/ops/arithmetic_formulas.hpp"

namespace matchstick::ops {

using detail::Scaled;

void scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s) {
  apply(Scaled(s), "scaled_sum(y, a, s)", stream, y, {a, s.value});
}

void scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s, const Operand& b,
                const Scale& t) {
  apply(detail::ScaledSum{Scaled(s), Scaled(t)}, "scaled_sum(y, a, s, b, t)", stream, y,
        {a, s.value, b, t.value});
}

void add_scaled_sum(Stream& stream, View y, const Operand& a, const Scale& s, const Operand& b,
                    const Scale& t) {
  apply(detail::AddScaledSum{{Scaled(s), Scaled(t)}}, "add_scaled_sum(y, y, a, s, b, t)", stream, y,
        {y, a, s.value, b, t.value});
}

void rank1_update(Stream& stream, View a, ConstView u, ConstView v, const Scale& alpha) {
  constexpr std::string_view signature = "rank1_update(a, a, u, v, alpha)";
  const detail::Checks checks(signature);
  apply(detail::Rank1Update{Scaled(alpha)}, signature, stream, a,
        {a, checks.as_row(2, u, a.rows).transposed().broadcast(a.rows, a.columns),
         checks.as_row(3, v, a.columns).broadcast(a.rows, a.columns), alpha.value});
}

}  // namespace matchstick::ops
