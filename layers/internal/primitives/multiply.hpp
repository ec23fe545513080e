#pragma once

#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// y = a * b, value by value.
struct Multiply final : Primitive {
  void forward(const PrimitivePass& pass) const override {
    multiply_add(pass.stream, pass.output, pass.inputs[0], pass.inputs[1], 0);
  }

  void backward(const PrimitivePass& pass, std::size_t input, ConstView output_gradient,
                View input_gradient) const override {
    multiply_add(pass.stream, input_gradient, output_gradient, pass.inputs[1 - input], 0);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    return inputs[0] * inputs[1];
  }
};

}  // namespace matchstick::detail::primitive
