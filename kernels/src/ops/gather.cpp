#include "kernels/internal/batches.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/src/ops/gather_call.hpp"

namespace matchstick::detail {

void gather_rows(Stream& stream, View out, ConstView from, ConstView order) {
  const Checks checks("gather_rows(out, from, order)");
  checks.output(out, stream);
  if (out.scalar == Scalar::float64) checks.reject_scalar(0, out.scalar);
  checks.scalar(1, from, arithmetic_of(out.scalar));
  checks.shape(1, from, from.rows, out.columns);
  checks.separate_input(out, 1, from, stream);
  checks.scalar(2, order, Scalar::int32);
  checks.shape(2, order, out.rows, 1);
  launch(stream, GatherCall{out, from, order});
}

}  // namespace matchstick::detail
