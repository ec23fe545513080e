#pragma once

#include "kernels/internal/loss.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

enum class Precision : std::uint8_t {
  full,  ///< that of the parameters: float32 or float64
  tf32,
  bf16,
};

/// One batch on its way through a network.
struct Batch {
  ConstView inputs;  ///< rows of a buffer from `Network::make_inputs`
  ConstView targets;
  bool training = false;
  std::uint64_t seed = 0;
  const std::uint32_t* step = nullptr;
  ConstView weights;  ///< of the rows' losses; empty for all ones
};

/// Layers and the buffers between them. It offers the pieces of a step, and an engine decides on
/// which stream and in what order they run.
class Network {
 public:
  struct Options {
    Index max_rows = 1;
    Precision precision = Precision::full;
    bool with_gradients = false;
  };

  /// A buffer whose rows end in the padding that dense layers need.
  struct Padded {
    Buffer buffer;
    View view;  ///< without the padding
  };

  /// The parameters must outlive the network.
  Network(Parameters& parameters, const Options& options);

  Padded make_inputs(Index rows) const { return make_padded(rows, 0, scalar_at(0)); }
  /// In full precision: runs on another row of the parameters, or of a twin, from now on.
  void use_parameters(ConstView flat);
  /// Brings the bf16 copy of the parameters, if there is one, up to date.
  void round_parameters(Stream& stream);
  /// That copy, or an empty view.
  View rounded_parameters() { return rounded_.view(); }
  View gradients() { return gradients_.view(); }
  /// The gradient at the inputs, once `backward` has reached layer 0.
  View input_gradient(Index rows) const { return stages_[0].input_gradient.slice_rows(0, rows); }

  /// Runs the layers before the loss.
  void forward(Stream& stream, const Batch& batch);
  /// After `forward`: runs the rest, and gives the network's outputs.
  ConstView outputs(Stream& stream, const Batch& batch);
  /// After `forward`: what the loss takes.
  ConstView before_loss(const Batch& batch) const {
    return input_of(batch, architecture_.layers_before_loss());
  }
  /// After `forward`: adds each row's loss to `row_losses`, and starts the backward pass.
  void loss(Stream& stream, const Batch& batch, View row_losses);
  /// Carries the gradient from a layer's output to its input.
  void backward(Stream& stream, const Batch& batch, std::size_t layer);
  void parameter_gradients(Stream& stream, const Batch& batch, std::size_t layer);

 private:
  struct Stage {
    std::unique_ptr<Layer> layer;
    View output;
    View output_gradient;
    View input_gradient;
    std::vector<ConstView> parameters;
    std::vector<View> gradients;
    /// A ReLU that the dense layer before it applies. Its input and output are one buffer, which
    /// serves its derivative just as well.
    bool absorbed = false;
  };

  Scalar scalar_at(std::size_t boundary) const;
  Padded make_padded(Index rows, std::size_t boundary, Scalar scalar) const;
  View add_buffer(std::size_t boundary, Scalar scalar);
  void add_stage(std::size_t index);
  void add_gradients();
  Pass pass_of(Stream& stream, const Batch& batch, std::size_t layer) const;
  ConstView input_of(const Batch& batch, std::size_t layer) const;

  Parameters& parameters_;
  const Architecture& architecture_;
  Options options_;
  const void* in_use_ = parameters_.flat().data;
  Scalar scalar_;
  LossFormula loss_;
  std::vector<Stage> stages_;
  std::vector<Buffer> buffers_;
  Buffer rounded_;
  Buffer gradients_;
};

}  // namespace matchstick::detail
