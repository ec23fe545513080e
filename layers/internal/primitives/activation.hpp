#pragma once

#include "kernels/internal/activation.hpp"
#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// Applies one of `activation::All` to each value.
struct Activation final : Primitive {
  ActivationFormula formula;

  explicit Activation(ActivationFormula chosen) : formula(chosen) {}

  void forward(const PrimitivePass& pass) const override {
    ActivationValue{formula, "activation(output, input)"}(pass.stream, pass.output, pass.inputs[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    activation_backward(pass.stream, formula, input_gradient, pass.inputs[0], output_gradient);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    Expression x = inputs[0];
    with_activation(formula,
                    [&]<class Chosen>() { x = activation_value<Chosen>(x, formula.setting); });
    return x;
  }
};

}  // namespace matchstick::detail::primitive
