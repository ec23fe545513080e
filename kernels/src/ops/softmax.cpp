#include <matchstick/kernels/activations.hpp>

#include "kernels/internal/checks.hpp"
#include "kernels/src/ops/softmax_calls.hpp"

namespace matchstick::ops {

void softmax(Stream& stream, View out, ConstView a) {
  detail::Checks("softmax(out, a)").alike(stream, out, {a});
  launch(stream, detail::SoftmaxCall{out, a});
}

void softmax_derivative(Stream& stream, View out, ConstView p, ConstView g) {
  detail::Checks("softmax_derivative(out, p, g)").alike(stream, out, {p, g});
  launch(stream, detail::SoftmaxDerivativeCall{out, p, g});
}

}  // namespace matchstick::ops
