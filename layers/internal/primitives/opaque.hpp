#pragma once

#include "kernels/internal/errors.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// A user's own `Layer`. Each network gets an instance of its own, since a layer may have state.
class Opaque final : public Primitive {
 public:
  Opaque(LayerFactory factory, Spec spec, Index input_width)
      : factory_(std::move(factory)),
        spec_(std::move(spec)),
        input_width_(input_width),
        layer_(factory_(spec_, input_width)) {
    if (!layer_ || layer_->output_width() < 1) {
      reject(R"(the factory of "{}" must give a layer with at least one output)", spec_.type);
    }
  }

  Index output_width() const { return layer_->output_width(); }

  std::shared_ptr<const Primitive> tuned(const Tuning& /*tuning*/) const override {
    return std::make_shared<Opaque>(factory_, spec_, input_width_);
  }

  /// `Layer` promises its authors the other three floating-point types only.
  bool supports(Device device, Scalar scalar) const override {
    return scalar != Scalar::float16 && layer_->supports(device, scalar);
  }

  std::vector<ParameterShape> parameters() const override { return layer_->parameters(); }

  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& random) const override {
    factory_(spec_, input_width_)->initialize(stream, parameters, random);
  }

  void forward(const PrimitivePass& pass) const override { layer_->forward(for_layer(pass)); }

  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    layer_->backward(for_layer(pass), output_gradient, input_gradient);
  }

  void parameter_gradients(const PrimitivePass& pass, ConstView output_gradient,
                           std::span<const View> gradients) const override {
    layer_->parameter_gradients(for_layer(pass), output_gradient, gradients);
  }

  Expression trace(std::span<const Expression> /*inputs*/,
                   std::span<const Tensor> /*parameters*/) const override {
    reject(R"(the layer "{}" is not built in, so it can't be exported)", spec_.type);
  }

 private:
  static Pass for_layer(const PrimitivePass& pass) {
    return {pass.stream, pass.inputs[0], pass.output, pass.parameters, pass.training, pass.random};
  }

  LayerFactory factory_;
  Spec spec_;
  Index input_width_;
  std::unique_ptr<Layer> layer_;
};

}  // namespace matchstick::detail::primitive
