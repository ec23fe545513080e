#pragma once

// The built-in layers that have no parameters and keep their input's width.

#include <matchstick/kernels/copy.hpp>
#include <matchstick/layers/layer.hpp>

#include "kernels/internal/activation_list.hpp"

namespace matchstick::detail {

class SimpleLayer : public Layer {
 public:
  SimpleLayer(const Spec& /*spec*/, Index input_width) : width_(input_width) {}
  static std::vector<Option> options() { return {}; }

  Index output_width() const override { return width_; }
  bool supports(Device /*device*/, Scalar /*scalar*/) const override { return true; }

 private:
  Index width_;
};

template <class Activation>
class ActivationLayer final : public SimpleLayer {
 public:
  using SimpleLayer::SimpleLayer;

  void forward(const Pass& pass) override {
    apply<ValueOf<Activation>>("activation(output, input)", pass.stream, pass.output, {pass.input});
  }

  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    apply<BackwardOf<Activation>>("activation(input_gradient, input, output_gradient)", pass.stream,
                                  input_gradient, {pass.input, output_gradient});
  }
};

class Softmax final : public SimpleLayer {
 public:
  using SimpleLayer::SimpleLayer;

  void forward(const Pass& pass) override { ops::softmax(pass.stream, pass.output, pass.input); }

  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    ops::softmax_derivative(pass.stream, input_gradient, pass.output, output_gradient);
  }
};

/// It stores no mask: the backward pass draws the same one again.
class Dropout final : public SimpleLayer {
 public:
  Dropout(const Spec& spec, Index input_width)
      : SimpleLayer(spec, input_width), rate_(spec.number("rate")) {}

  static std::vector<Option> options() {
    return {
        {.name = "rate", .fallback = 0.5, .minimum = 0, .maximum = 1, .excludes_maximum = true}};
  }

  void forward(const Pass& pass) override { drop(pass, pass.output, pass.input); }

  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    drop(pass, input_gradient, output_gradient);
  }

 private:
  void drop(const Pass& pass, View out, ConstView in) const {
    if (pass.training) {
      ops::dropout(pass.stream, out, in, rate_, pass.random);
    } else {
      ops::copy(pass.stream, out, in);
    }
  }

  double rate_;
};

}  // namespace matchstick::detail
