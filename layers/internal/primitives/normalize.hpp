#pragma once

#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// Gives each row a mean of 0 and a variance of 1.
struct Normalize final : Primitive {
  double epsilon;  ///< It is added to the variance.

  explicit Normalize(double added) : epsilon(added) {}

  void forward(const PrimitivePass& pass) const override {
    normalize_rows(pass.stream, pass.output, pass.inputs[0], epsilon);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    normalize_rows_backward(pass.stream, input_gradient, pass.inputs[0], output_gradient, epsilon);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    const auto mean_of = [](const Expression& x) {
      return dense(x, std::vector<double>(x->width, 1), {0}) / static_cast<double>(x->width);
    };
    const Expression centred = inputs[0] - mean_of(inputs[0]);
    return centred / sqrt(mean_of(centred * centred) + epsilon);
  }
};

}  // namespace matchstick::detail::primitive
