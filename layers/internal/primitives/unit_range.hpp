#pragma once

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// y = (x + shift) * scale, which takes each column's range to [0, 1]. The two steps round apart,
/// so every device and both exports get the same bits, which a fine encoding needs.
struct UnitRange final : Primitive {
  Index width;
  Interval assumed;  ///< The range of each column, unless it is measured.

  UnitRange(Index columns, Interval range) : width(columns), assumed(range) {}

  bool is_trained() const override { return false; }

  std::vector<ParameterShape> parameters() const override {
    return {{"shift", {width}}, {"scale", {width}}};
  }

  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& /*random*/) const override {
    ops::fill(stream, parameters[0], -assumed.low);
    ops::fill(stream, parameters[1], 1 / (assumed.high - assumed.low));
  }

  std::vector<Tensor> parameters_for(std::span<const Interval> ranges) const override {
    std::vector<Tensor> tensors(2, {{width}});
    for (const auto& [low, high] : ranges) {
      tensors[0].values.push_back(static_cast<float>(-low));
      tensors[1].values.push_back(high - low > 1e-30 ? static_cast<float>(1 / (high - low)) : 0);
    }
    return tensors;
  }

  void forward(const PrimitivePass& pass) const override {
    multiply_add(pass.stream, pass.output, pass.inputs[0], 1, pass.for_each_row(0));
    multiply_add(pass.stream, pass.output, pass.output, pass.for_each_row(1), 0);
  }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    multiply_add(pass.stream, input_gradient, output_gradient, pass.for_each_row(1), 0);
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> parameters) const override {
    return (inputs[0] + parameters[0].traced()) * parameters[1].traced();
  }
};

}  // namespace matchstick::detail::primitive
