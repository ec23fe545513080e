#include "core/src/training/starting_weights.hpp"

#include <algorithm>
#include <span>

#include "core/src/preprocess/targets.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

std::vector<Interval> input_ranges(const Dataset& data, Index width) {
  std::vector<Interval> ranges(width, {INFINITY, -INFINITY});
  std::vector<float> expanded(width);
  for (Index row = 0; row < data.rows(); ++row) {
    ConstView values = data.inputs.view().slice_rows(row, 1);
    if (data.one_hot) {
      data.one_hot->expand({expanded.data(), 1, width}, values);
      values = {expanded.data(), 1, width};
    }
    for (Index i = 0; i < width; ++i) {
      const double value = values.at<float>(0, i);
      ranges[i] = {std::min(ranges[i].low, value), std::max(ranges[i].high, value)};
    }
  }
  return ranges;
}

}  // namespace

std::vector<Spec> inherited_layers(std::vector<Spec> layers, bool new_outputs) {
  for (Spec& layer : layers) {
    layer.options.erase("frozen");
    layer.layers = inherited_layers(std::move(layer.layers), false);
  }
  const auto sets_width = [](const Spec& layer) { return type_of(layer).sets_width; };
  if (new_outputs && std::ranges::any_of(layers, sets_width)) {
    while (!sets_width(layers.back())) layers.pop_back();
    layers.back().options.erase("units");
  }
  return layers;
}

NamedTensors inherited_tensors(NamedTensors tensors, const Graph& graph, bool new_outputs) {
  // A new last layer needs no tensors, so only its shapes stand in for it during the check.
  std::span<const ParameterShape> renewed;
  for (const Node& node : graph.nodes) {
    if (new_outputs && node.primitive->is_product()) renewed = node.parameters;
  }
  for (const auto& [name, dimensions] : renewed) tensors[name] = {dimensions};
  graph.check_tensors(tensors);
  for (const auto& [name, dimensions] : renewed) tensors.erase(name);
  return tensors;
}

NamedTensors measured_tensors(const Architecture& architecture, const Preprocessor& preprocessor,
                              const Dataset& train) {
  const Graph& graph = architecture.graph;
  NamedTensors tensors;
  if (graph.needs_input_ranges()) tensors = graph.tensors_for(input_ranges(train, graph.inputs()));
  if (std::vector<float> logits = starting_logits(preprocessor, train, architecture);
      !logits.empty()) {
    const ParameterShape& bias = graph.nodes[graph.nodes_before_loss - 1].parameters[1];
    tensors[bias.name] = {bias.dimensions, std::move(logits)};
  }
  return tensors;
}

}  // namespace matchstick::detail
