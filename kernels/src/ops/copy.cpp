#include <matchstick/kernels/copy.hpp>

#include "kernels/src/ops/copy_call.hpp"

namespace matchstick::ops {

using detail::ConvertCall;
using detail::plan_map;

void fill(Stream& stream, View out, const Operand& value) {
  launch(stream, ConvertCall{plan_map("fill(out, value)", stream, out, out.scalar, {value})});
}

void copy(Stream& stream, View out, ConstView a) {
  launch(stream, ConvertCall{plan_map("copy(out, a)", stream, out, out.scalar, {a})});
}

void convert(Stream& stream, View out, ConstView a) {
  launch(stream, ConvertCall{plan_map("convert(out, a)", stream, out, a.scalar, {a})});
}

}  // namespace matchstick::ops
