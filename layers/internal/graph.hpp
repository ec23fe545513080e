#pragma once

// A network as the small graph of its primitives. Engines, inference, export and the memory
// estimate read this, and never a layer's type name.

#include <optional>

#include "layers/internal/primitive.hpp"

namespace matchstick::detail {

/// Tensors by names such as "layers.0.weight".
using NamedTensors = std::map<std::string, Tensor>;

/// The index of a matrix that flows through a graph. Value 0 is the input, and node i gives value
/// i + 1.
using Value = std::size_t;

struct Node {
  std::shared_ptr<const Primitive> primitive;
  std::vector<Value> inputs;
  std::vector<ParameterShape> parameters;  ///< With their whole names, as in a model's file.
  bool trains = false;                     ///< Whether it has parameters that are not frozen.
  std::string place;                       ///< Its layer's key, such as "model.layers[2]".
  std::string layer_type;                  ///< Only for messages.

  /// Gives the primitive if it is of this class, and otherwise null.
  template <class Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(primitive.get());
  }
};

struct Graph {
  std::vector<Node> nodes;    ///< Each comes after those that it reads. The last gives the output.
  std::vector<Index> widths;  ///< The width of each value.
  /// The number of nodes that run before the loss. That is all of them, unless the loss computes
  /// the last one itself.
  std::size_t nodes_before_loss = 0;

  Index inputs() const { return widths.front(); }
  Index outputs() const { return widths.back(); }
  /// Counts the times that nodes read a value.
  Index uses_of(Value value) const;
  bool is_random() const;
  /// The type of a value in a network that computes in `scalar`. With a 16-bit type, the values
  /// from the last product's output on are float32, so that the loss sees full precision. So are
  /// those up to the input of the last node that `needs_precise_inputs`.
  Scalar scalar_of(Value value, Scalar scalar) const;
  /// Gives the first node that can't run in this way, or null.
  const Node* unsupported(Device device, Scalar scalar) const;

  /// Whether a node that reads the graph's input wants to know that input's range.
  bool needs_input_ranges() const { return !tensors_for(std::vector<Interval>(inputs())).empty(); }
  /// Gives the tensors that come from the range of each input.
  NamedTensors tensors_for(std::span<const Interval> input_ranges) const;
  /// Gives the tensors that the graph has, with no values.
  NamedTensors tensor_shapes() const;
  /// Throws unless the tensors are finite and are exactly those of the graph.
  void check_tensors(const NamedTensors& tensors) const;
  /// Records the arithmetic of a prediction with these tensors. Throws for a user's own layer.
  Expression trace(const Expression& input, const NamedTensors& tensors) const;
};

}  // namespace matchstick::detail
