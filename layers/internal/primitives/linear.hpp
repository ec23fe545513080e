#pragma once

#include <cmath>
#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/detail/rounding.hpp>
#include <matchstick/kernels/reductions.hpp>

#include "kernels/internal/layer_ops.hpp"
#include "kernels/internal/product.hpp"
#include "layers/internal/primitive.hpp"

namespace matchstick::detail::primitive {

/// y = x W^T + b, where W is [units, inputs].
class Linear final : public Primitive {
 public:
  Linear(Index inputs, Index units, WeightStart start)
      : inputs_(inputs), units_(units), start_(start) {}

  std::shared_ptr<const Primitive> tuned(const Tuning& tuning) const override {
    auto copy = std::make_shared<Linear>(inputs_, units_, start_);
    copy->tuning_ = tuning;
    if (tuning.with_gradients && tuning.applies_relu && tuning.padding % 8 == 0 &&
        tuning.max_rows >= min_rows_for_strips) {
      copy->strip_sums_ =
          Buffer(tuning.device, Scalar::float32, divide_up(tuning.max_rows, rows_per_strip),
                 round_up(units_, tuning.padding));
    }
    return copy;
  }

  bool is_product() const override { return true; }

  std::vector<ParameterShape> parameters() const override {
    return {{"weight", {units_, inputs_}}, {"bias", {units_}}};
  }

  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& random) const override {
    const double bound = start_.gain * std::sqrt(3 / static_cast<double>(inputs_));
    ops::random_uniform(stream, parameters[0], random, -bound, bound);
    if (start_.bias_bound == 0) return;
    const RandomKey for_biases{~random.seed, random.sequence};
    ops::random_uniform(stream, parameters[1], for_biases, -start_.bias_bound, start_.bias_bound);
  }

  void forward(const PrimitivePass& pass) const override {
    multiply(pass.stream, {.c = padded(pass.output),
                           .a = padded(pass.inputs[0]),
                           .b = padded_weights(pass.parameters[0]).transposed(),
                           .bias = padded(pass.parameters[1]),
                           .relu = tuning_.applies_relu,
                           .tf32 = tuning_.tf32});
  }

  // cuBLASLt has epilogues for ReLU's derivative and the bias's gradient too. On an H100 they run
  // as kernels of their own, at up to several times the cost of ours, so the gradients don't use
  // them.
  void backward(const PrimitivePass& pass, std::size_t /*input*/, ConstView output_gradient,
                View input_gradient) const override {
    multiply(pass.stream, {.c = padded(input_gradient),
                           .a = padded(output_gradient),
                           .b = padded_weights(pass.parameters[0]),
                           .tf32 = tuning_.tf32});
  }

  /// Whether `relu_backward` should stand in for the backward pass of the ReLU that it applies.
  bool sums_in_strips(ConstView outputs) const {
    return !strip_sums_.view().empty() && is_half(outputs.scalar);
  }
  void relu_backward(Stream& stream, ConstView outputs, View gradient) const {
    relu_backward_in_strips(stream, padded(gradient), padded(outputs), strip_sums_.view());
  }

  void parameter_gradients(const PrimitivePass& pass, ConstView output_gradient,
                           std::span<const View> gradients) const override {
    ConstView terms = output_gradient;
    if (sums_in_strips(pass.output)) {
      terms = strip_sums_.view()
                  .slice_rows(0, divide_up(terms.rows, rows_per_strip))
                  .slice_columns(0, units_);
    }
    ops::sum(pass.stream, gradients[1], terms);
    multiply(pass.stream, {.c = padded_weights(gradients[0]),
                           .a = padded(output_gradient).transposed(),
                           .b = padded(pass.inputs[0]),
                           .tf32 = tuning_.tf32});
  }

  Expression trace(std::span<const Expression> inputs,
                   std::span<const Tensor> parameters) const override {
    const std::vector<float>& bias = parameters[1].values;
    std::vector<double> transposed(inputs_ * units_);
    for (Index i = 0; i < std::ssize(transposed); ++i) {
      transposed[i] = parameters[0].values[i % units_ * inputs_ + i / units_];
    }
    return dense(inputs[0], std::move(transposed), {bias.begin(), bias.end()});
  }

 private:
  /// With fewer rows, the strips leave most of a GPU idle.
  static constexpr Index min_rows_for_strips = 4096;

  /// The products take in the padding, and so keep it zero.
  template <class Void>
  BasicView<Void> padded(BasicView<Void> view) const {
    view.columns = round_up(view.columns, tuning_.padding);
    return view;
  }
  template <class Void>
  BasicView<Void> padded_weights(BasicView<Void> view) const {
    view.rows = round_up(view.rows, tuning_.padding);
    return padded(view);
  }

  Index inputs_;
  Index units_;
  WeightStart start_;
  Tuning tuning_;
  mutable Buffer strip_sums_;
};

}  // namespace matchstick::detail::primitive
