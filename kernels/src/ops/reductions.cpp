#include <matchstick/kernels/products.hpp>
#include <matchstick/kernels/reductions.hpp>

#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/src/ops/reduction_calls.hpp"

namespace matchstick::ops {
namespace {

using detail::ReduceCall;
using Kind = ReduceCall::Kind;

void reduce(Kind kind, std::string_view signature, Stream& stream, View out, ConstView a) {
  const detail::Checks checks(signature);
  checks.output(out, stream);
  checks.separate_input(out, 1, a, stream);
  if (a.scalar == Scalar::int32) checks.reject_scalar(1, a.scalar);

  ReduceCall call{kind, out, a, a, 0};
  if (out.rows == a.rows && out.columns == 1) {
    // The call already gives one result for each row.
  } else if (out.rows == 1 && out.columns == a.columns) {
    call = {kind, out.transposed(), a.transposed(), a.transposed(), 0};
  } else if (out.rows == 1 && out.columns == 1) {
    if (kind != Kind::argmax && a.transposed().is_contiguous()) a = a.transposed();
    call.like = ConstView(a.data, a.scalar, 1, a.size(), a.device);
    call.in = a.is_contiguous() ? call.like : a;
    call.flattened_width = a.is_contiguous() ? 0 : a.columns;
  } else {
    checks.reject(0, fmt::format("is {0}x{1}, but must be {2}x1, 1x{3} or 1x1, since a is {2}x{3}",
                                 out.rows, out.columns, a.rows, a.columns));
  }

  if (kind != Kind::argmax) {
    checks.scalar(0, out, detail::arithmetic_of(a.scalar));
  } else if (out.scalar != Scalar::float64) {
    checks.scalar(0, out, call.like.columns > INT32_MAX ? Scalar::float64 : Scalar::int32);
  }
  launch(stream, call);
}

}  // namespace

void sum(Stream& stream, View out, ConstView a) {
  reduce(Kind::sum, "sum(out, a)", stream, out, a);
}

void mean(Stream& stream, View out, ConstView a) {
  reduce(Kind::mean, "mean(out, a)", stream, out, a);
}

void reduce_min(Stream& stream, View out, ConstView a) {
  reduce(Kind::min, "reduce_min(out, a)", stream, out, a);
}

void reduce_max(Stream& stream, View out, ConstView a) {
  reduce(Kind::max, "reduce_max(out, a)", stream, out, a);
}

void argmax(Stream& stream, View out, ConstView a) {
  reduce(Kind::argmax, "argmax(out, a)", stream, out, a);
}

void matvec(Stream& stream, View out, ConstView a, ConstView v) {
  const detail::Checks checks("matvec(out, a, v)");
  checks.output(out, stream);
  if (!includes(detail::Reals(), out.scalar)) checks.reject_scalar(0, out.scalar);
  checks.scalar(1, a, out.scalar);
  checks.scalar(2, v, out.scalar);
  checks.separate_input(out, 1, a, stream);
  checks.separate_input(out, 2, v, stream);
  launch(stream,
         detail::MatvecCall{checks.as_row(0, out, a.rows), a, checks.as_row(2, v, a.columns)});
}

}  // namespace matchstick::ops
