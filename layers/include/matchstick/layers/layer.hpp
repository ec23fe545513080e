#pragma once

#include <functional>
#include <matchstick/kernels/random.hpp>
#include <matchstick/layers/spec.hpp>
#include <memory>
#include <span>

namespace matchstick {

/// The name and shape of a trained matrix or vector. A vector is seen as one row, and counts as a
/// bias for weight decay.
struct ParameterShape {
  std::string name;
  std::vector<Index> dimensions;
};

/// What a layer needs to run on one batch. Matrices have a row for each sample, and may have gaps
/// between rows.
struct Pass {
  Stream& stream;
  ConstView input;
  View output;                            ///< `forward` writes it, and the gradients may read it.
  std::span<const ConstView> parameters;  ///< They are in the order of `Layer::parameters`.
  bool training;
  RandomKey random;  ///< It differs by layer and by step, and is the same in both directions.
};

/// A layer type. Its methods only enqueue work on the stream they are given: on a GPU they are
/// recorded once into a CUDA graph, and `parameter_gradients` runs beside `backward`.
class Layer {
 public:
  virtual ~Layer() = default;

  virtual Index output_width() const = 0;
  /// Whether it runs on this device with inputs, outputs and parameters of this type. Training and
  /// prediction need float32, a gradient check float64, and bf16 precision bfloat16.
  virtual bool supports(Device device, Scalar scalar) const = 0;
  virtual void forward(const Pass& pass) = 0;
  /// Writes the loss's gradient at the input.
  virtual void backward(const Pass& pass, ConstView output_gradient, View input_gradient) = 0;

  virtual std::vector<ParameterShape> parameters() const { return {}; }
  /// Gives the parameters their first values. They start as zeros.
  virtual void initialize(Stream& /*stream*/, std::span<const View> /*parameters*/,
                          const RandomKey& /*random*/) {}
  /// Writes each parameter's gradient, summed over the rows; in float32 for a bfloat16 pass.
  virtual void parameter_gradients(const Pass& /*pass*/, ConstView /*output_gradient*/,
                                   std::span<const View> /*gradients*/) {}
};

/// Makes a layer from a spec whose options are checked and filled in. Several threads may call it
/// at once.
using LayerFactory = std::function<std::unique_ptr<Layer>(const Spec& spec, Index input_width)>;

/// Lets configs and saved models name a layer type of your own. Throws if the name is taken.
void register_layer(const std::string& type, const std::vector<Option>& options,
                    LayerFactory factory);

}  // namespace matchstick
