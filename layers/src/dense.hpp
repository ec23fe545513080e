#pragma once

#include <matchstick/layers/layer.hpp>

namespace matchstick::detail {

constexpr Index round_up(Index size, Index multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// y = x W^T + b, with W as [units, inputs].
class Dense final : public Layer {
 public:
  /// What the network knows and a layer alone doesn't.
  struct Tuning {
    /// Each matrix is followed by zeros up to a multiple of this many columns, and W by such rows
    /// too. Products take those in, since tensor cores are slow on other sizes, and keep them zero.
    Index padding = 1;
    bool relu = false;  ///< also apply the ReLU that follows
    bool tf32 = false;
  };

  Dense(const Spec& spec, Index input_width);
  static std::vector<Option> options();
  void tune(const Tuning& tuning) { tuning_ = tuning; }

  Index output_width() const override { return units_; }
  bool supports(Device /*device*/, Scalar /*scalar*/) const override { return true; }
  void forward(const Pass& pass) override;
  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override;
  std::vector<ParameterShape> parameters() const override;
  void initialize(Stream& stream, std::span<const View> parameters,
                  const RandomKey& random) override;
  void parameter_gradients(const Pass& pass, ConstView output_gradient,
                           std::span<const View> gradients) override;

 private:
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
  double init_gain_;
  Tuning tuning_;
};

}  // namespace matchstick::detail
