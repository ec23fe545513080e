#pragma once

#include "kernels/internal/loss_scale.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

/// The type of the operands of a network's products.
enum class Precision : std::uint8_t {
  full,  ///< That of the parameters: float32 or float64.
  tf32,
  bf16,
  fp16,  ///< Its gradients need a `LossScale`.
};

/// The type in which a network keeps its values, if its parameters have the type `full`.
constexpr Scalar storage_of(Precision precision, Scalar full = Scalar::float32) {
  return precision == Precision::bf16   ? Scalar::bfloat16
         : precision == Precision::fp16 ? Scalar::float16
                                        : full;
}

/// One batch on its way through a network.
struct Batch {
  ConstView inputs;  ///< They are rows of a buffer from `Network::make_inputs`.
  ConstView targets;
  bool training = false;
  std::uint64_t seed = 0;
  const std::uint32_t* step = nullptr;
  ConstView weights;  ///< They scale the rows' losses. If they are empty, each is 1.
  StepScaling scaling = {};
};

/// Runs a graph one node at a time, and owns the buffers between the nodes. It offers the pieces of
/// a training step, and an engine decides on which stream and in what order they run.
class Network {
 public:
  struct Options {
    Index max_rows = 1;
    Precision precision = Precision::full;
    bool with_gradients = false;
    /// Whether gradients start from the loss. Otherwise the caller gives the gradient at the
    /// outputs, and the nodes before the loss are all the nodes.
    bool with_loss = true;
  };

  /// A buffer whose rows end in the padding that products need.
  struct Padded {
    Buffer buffer;
    View view;  ///< The buffer without its padding.
  };

  /// The parameters must outlive the network.
  Network(Parameters& parameters, const Options& options);

  Padded make_inputs(Index rows) const { return make_padded(rows, 0, scalar_of(0)); }
  /// Makes a network in full precision run on another row in the parameters' layout from now on.
  void use_parameters(ConstView flat);
  /// Brings the 16-bit copy of the parameters, if there is one, up to date.
  void round_parameters(Stream& stream);
  /// Gives that copy, or an empty view.
  View rounded_parameters() { return rounded_.view(); }
  View gradients() { return gradients_.view(); }
  /// Gives the gradient at the inputs, once `backward` has reached node 0.
  View input_gradient(Index rows) const { return value_gradients_[0].slice_rows(0, rows); }

  /// Runs the nodes before the loss. The next three methods need this first.
  void forward(Stream& stream, const Batch& batch);
  /// Runs the remaining node, if there is one, and gives the network's outputs.
  ConstView outputs(Stream& stream, const Batch& batch);
  /// Gives the values that the loss takes.
  ConstView before_loss(const Batch& batch) const { return value_of(batch, end_); }
  /// Adds each row's loss to `row_losses`, and writes the gradient that the backward pass starts
  /// from.
  void loss(Stream& stream, const Batch& batch, View row_losses);
  /// Gives the place of the gradient that the backward pass starts from.
  View output_gradient(Index rows) const { return value_gradients_.back().slice_rows(0, rows); }
  /// Carries that gradient back to the inputs, and if asked writes those of the trained parameters.
  void backward_pass(Stream& stream, const Batch& batch, bool with_parameters);
  /// Carries the gradient from a node's output to its inputs. The later nodes must have done so.
  void backward(Stream& stream, const Batch& batch, std::size_t node);
  /// Writes the gradients of a node's parameters. It may run beside that node's `backward`.
  void parameter_gradients(Stream& stream, const Batch& batch, std::size_t node);

 private:
  /// What one node runs on.
  struct Stage {
    std::shared_ptr<const Primitive> primitive;
    std::vector<ConstView> inputs;  ///< They are set for each batch.
    std::vector<ConstView> parameters;
    std::vector<View> parameter_gradients;
    View output_gradient;
    /// For an input that a later node reads too, this is a spare buffer, which is then added to the
    /// input's gradient.
    std::vector<View> input_gradients;
  };

  Scalar scalar_of(Value value) const { return graph_.scalar_of(value, scalar_); }
  bool is_absorbed(std::size_t node) const;
  Padded make_padded(Index rows, Value value, Scalar scalar) const;
  View add_buffer(Value value, Scalar scalar);
  void add_stage(std::size_t node);
  void add_gradients();
  PrimitivePass pass_of(Stream& stream, const Batch& batch, std::size_t node);
  ConstView value_of(const Batch& batch, Value value) const;

  Parameters& parameters_;
  const Graph& graph_;
  Options options_;
  const void* in_use_ = parameters_.flat().data;
  Scalar scalar_;
  std::size_t end_ = options_.with_loss ? graph_.nodes_before_loss : graph_.nodes.size();
  std::optional<LossFunction> loss_;  ///< Only a network with gradients and a loss has one.
  std::vector<Stage> stages_;
  std::vector<View> values_{View()};  ///< The first stands for the batch's inputs.
  std::vector<View> value_gradients_;
  std::vector<Buffer> buffers_;
  Buffer rounded_;
  Buffer gradients_;
};

}  // namespace matchstick::detail
