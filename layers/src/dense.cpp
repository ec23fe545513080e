#include "layers/src/dense.hpp"

#include <cmath>
#include <matchstick/kernels/reductions.hpp>

#include "kernels/internal/product.hpp"

namespace matchstick::detail {

Dense::Dense(const Spec& spec, Index input_width)
    : inputs_(input_width), units_(spec.integer("units")), init_gain_(spec.number("init_gain")) {}

std::vector<Option> Dense::options() {
  return {{.name = "units", .fallback = 1, .minimum = 1, .maximum = 1 << 24, .optional = true},
          {.name = "init_gain", .fallback = 1.0, .minimum = 0, .optional = true}};
}

std::vector<ParameterShape> Dense::parameters() const {
  return {{"weight", {units_, inputs_}}, {"bias", {units_}}};
}

void Dense::initialize(Stream& stream, std::span<const View> parameters, const RandomKey& random) {
  const double bound = init_gain_ * std::sqrt(3 / static_cast<double>(inputs_));
  ops::random_uniform(stream, parameters[0], random, -bound, bound);
}

void Dense::forward(const Pass& pass) {
  multiply(pass.stream, {.c = padded(pass.output),
                         .a = padded(pass.input),
                         .b = padded_weights(pass.parameters[0]).transposed(),
                         .bias = padded(pass.parameters[1]),
                         .relu = tuning_.relu,
                         .tf32 = tuning_.tf32});
}

// cuBLASLt has epilogues for ReLU's derivative and the bias's gradient too. On an H100 they run as
// kernels of their own, at up to several times the cost of ours, so these two don't use them.

void Dense::backward(const Pass& pass, ConstView output_gradient, View input_gradient) {
  multiply(pass.stream, {.c = padded(input_gradient),
                         .a = padded(output_gradient),
                         .b = padded_weights(pass.parameters[0]),
                         .tf32 = tuning_.tf32});
}

void Dense::parameter_gradients(const Pass& pass, ConstView output_gradient,
                                std::span<const View> gradients) {
  ops::sum(pass.stream, gradients[1], output_gradient);
  multiply(pass.stream, {.c = padded_weights(gradients[0]),
                         .a = padded(output_gradient).transposed(),
                         .b = padded(pass.input),
                         .tf32 = tuning_.tf32});
}

}  // namespace matchstick::detail
