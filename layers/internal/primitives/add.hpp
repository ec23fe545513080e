#pragma once

#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// y = a + factor * b
struct Add final : Primitive {
  double factor;

  explicit Add(double times_second = 1) : factor(times_second) {}

  void forward(const PrimitivePass& pass) const override {
    multiply_add(pass.stream, pass.output, pass.inputs[1], factor, pass.inputs[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t input, ConstView output_gradient,
                View input_gradient) const override {
    multiply_add(pass.stream, input_gradient, output_gradient, input == 0 ? 1 : factor, 0);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    return inputs[0] + (factor == 1 ? inputs[1] : factor * inputs[1]);
  }
};

}  // namespace matchstick::detail::primitive
