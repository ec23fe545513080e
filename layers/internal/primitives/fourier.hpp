#pragma once

#include "kernels/internal/encodings.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// Gives sin(2^k pi x) and cos(2^k pi x) of each input, for each k below `frequencies`.
struct Fourier final : Primitive {
  Index frequencies;

  explicit Fourier(Index count) : frequencies(count) {}

  bool needs_precise_inputs() const override { return true; }

  void forward(const PrimitivePass& pass) const override {
    fourier_features(pass.stream, pass.output, pass.inputs[0]);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    fourier_backward(pass.stream, input_gradient, pass.inputs[0], output_gradient);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> /*parameters*/) const override {
    const Index pairs = inputs[0]->width * frequencies;
    std::vector<Index> sources;
    std::vector<double> factors;
    std::vector<Index> interleaved;
    for (Index i = 0; i < pairs; ++i) {
      sources.push_back(i / frequencies);
      factors.push_back(fourier_frequency(i % frequencies));
      interleaved.insert(interleaved.end(), {i, pairs + i});
    }
    const Expression angles = pick(inputs[0], sources) * Expression(factors);
    return pick(join({sin(angles), cos(angles)}), interleaved);
  }
};

}  // namespace matchstick::detail::primitive
