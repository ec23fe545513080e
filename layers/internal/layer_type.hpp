#pragma once

// How a layer says what it is: its options, its traits and the primitives that it is made of.

#include "kernels/internal/errors.hpp"
#include "layers/internal/graph.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

/// What a layer uses to add itself to a graph.
class LayerBuilder {
 public:
  Graph& graph;
  Spec& spec;  ///< Its options are checked. The layer fills in those that it decides.
  Value input;
  std::string place;          ///< Such as "model.layers[2]".
  std::string tensor_prefix;  ///< Such as "layers.2.".
  /// The width that its list must end in, if that is known and this layer is the one to set it.
  std::optional<Index> wanted_width;
  /// How a layer with weights should start, to suit the layer that it feeds.
  WeightStart weight_start;
  bool frozen = false;

  Index input_width() const { return graph.widths[input]; }

  /// Adds a primitive, and gives its output. That is as wide as its first input unless `width` is
  /// given. If a layer has several primitives with parameters, `prefix` tells their names apart.
  template <class Kind>
  Value add(Kind primitive, std::vector<Value> inputs, std::optional<Index> width = {},
            std::string_view prefix = "") {
    return add_node(std::make_shared<Kind>(std::move(primitive)), std::move(inputs), width, prefix);
  }

  /// Adds the layers inside the spec, and gives their output.
  Value add_inner_layers(Value from, std::optional<Index> output_width);

 private:
  Value add_node(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs,
                 std::optional<Index> width, std::string_view prefix);
};

struct LayerType {
  std::string name;
  std::string description;
  std::vector<Option> options = {};
  /// Adds the layer's primitives, and gives the output of the last.
  std::function<Value(LayerBuilder&)> build;

  /// Gives the values that the layer can predict from inputs in a range. Without it, they may be
  /// any.
  std::function<Interval(const Spec&, Interval)> range = {};
  /// Says how the dense layer before it should start, given that layer's number of inputs and
  /// whether it is the network's first. If this is empty, the layer after it decides.
  std::function<WeightStart(const Spec&, Index inputs, bool is_first)> weight_start =
      [](const Spec&, Index, bool) { return WeightStart(); };
  /// Whether it can give any number of unbounded outputs, and so can end a network of any loss.
  bool sets_width = false;
  bool sums_to_one = false;  ///< Whether each row of its outputs adds up to 1.
  bool holds_layers = false;
  /// Whether it suits a network whose inputs are coordinates, which preprocessing must then not
  /// bend or bin.
  bool takes_coordinates = false;
  /// An option that changes no shape, so that networks which differ in it can share kernel
  /// launches.
  std::string shared_launch_option = {};
  bool can_freeze = true;  ///< The registry sets it.
};

}  // namespace matchstick::detail
