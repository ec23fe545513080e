#pragma once

#include <matchstick/kernels/copy.hpp>

#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// Zeroes random values in training. It stores no mask: the backward pass draws the same one again.
struct Dropout final : Primitive {
  double rate;

  explicit Dropout(double share) : rate(share) {}

  bool is_random() const override { return rate > 0; }

  void forward(const PrimitivePass& pass) const override {
    drop(pass, pass.output, pass.inputs[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    drop(pass, input_gradient, output_gradient);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    return inputs[0];
  }

 private:
  void drop(const PrimitivePass& pass, View out, ConstView in) const {
    if (pass.training) {
      ops::dropout(pass.stream, out, in, rate, pass.random);
    } else {
      ops::copy(pass.stream, out, in);
    }
  }
};

}  // namespace matchstick::detail::primitive
