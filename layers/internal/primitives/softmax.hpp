#pragma once

#include <matchstick/kernels/activations.hpp>

#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

struct Softmax final : Primitive {
  void forward(const PrimitivePass& pass) const override {
    ops::softmax(pass.stream, pass.output, pass.inputs[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    ops::softmax_derivative(pass.stream, input_gradient, pass.output, output_gradient);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    return softmax(inputs[0]);
  }
};

}  // namespace matchstick::detail::primitive
