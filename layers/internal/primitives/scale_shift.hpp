#pragma once

#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>

#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// y = x * weight + bias, where each column has its own weight and, if it is wanted, its own bias.
struct ScaleShift final : Primitive {
  Index width;
  double first_weight;
  bool has_bias;

  ScaleShift(Index columns, double start, bool biased)
      : width(columns), first_weight(start), has_bias(biased) {}

  std::vector<ParameterShape> parameters() const override {
    std::vector<ParameterShape> shapes{{"weight", {width}}};
    if (has_bias) shapes.push_back({"bias", {width}});
    return shapes;
  }

  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& /*random*/) const override {
    ops::fill(stream, parameters[0], first_weight);
  }

  void forward(const PrimitivePass& pass) const override {
    multiply_add(pass.stream, pass.output, pass.inputs[0], pass.for_each_row(0),
                 has_bias ? pass.for_each_row(1) : 0);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    multiply_add(pass.stream, input_gradient, output_gradient, pass.for_each_row(0), 0);
  }

  void parameter_gradients(const PrimitivePass& pass, ConstView output_gradient,
                           std::span<const View> gradients) const override {
    column_dot(pass.stream, gradients[0], output_gradient, pass.inputs[0]);
    if (has_bias) ops::sum(pass.stream, gradients[1], output_gradient);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> parameters) const override {
    const Expression scaled = inputs[0] * parameters[0].traced();
    return has_bias ? scaled + parameters[1].traced() : scaled;
  }
};

}  // namespace matchstick::detail::primitive
