#include "layers/internal/architecture.hpp"

#include <algorithm>

#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

/// `list` is the key of the layers, such as "model.layers".
void fill_in_options(std::vector<Spec>& layers, const std::string& list, const Catalog& catalog) {
  if (layers.empty()) reject("{}: must have at least one layer", list);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::string path = fmt::format("{}[{}]", list, i);
    Spec& spec = layers[i];
    spec = with_defaults(path, spec, options_of(path + ".type", spec.type, "a layer", catalog));
    if (type_of(spec).holds_layers) {
      fill_in_options(spec.layers, path + ".layers", catalog);
    } else if (!spec.layers.empty()) {
      reject(R"({}.layers: "{}" holds no other layers)", path, spec.type);
    }
  }
}

void end_for_loss(std::vector<Spec>& layers, const Spec& loss) {
  const LossTraits& traits = traits_of(loss);
  const Spec& last = layers.back();
  if (traits.needs_probabilities && !gives_probabilities(last)) {
    reject(
        "model.layers[{}]: the loss {} has no lower bound on outputs above 1, so end the "
        R"(layers in "softsign_sigmoid", "sigmoid" or "softmax", not "{}")",
        layers.size() - 1, loss.type, last.type);
  }
  if (traits.head.empty()) return;
  if (!suits_head(last, loss)) {
    reject(
        R"(model.layers[{}]: the loss {} must follow "{}" or "dense", but the last layer is "{}")",
        layers.size() - 1, loss.type, traits.head, last.type);
  }
  if (type_of(last).sets_width) layers.push_back({std::string(traits.head)});
}

/// The index of the layer that decides the width of a list's output, or else of its last layer.
std::size_t width_setter(std::span<const Spec> layers) {
  for (std::size_t i = layers.size(); i-- > 0;) {
    if (type_of(layers[i]).sets_width) return i;
  }
  return layers.size() - 1;
}

/// How a layer that reads `input` should start, to suit the layers after it.
WeightStart start_before(std::span<const Spec> later, const Graph& graph, Value input) {
  const bool is_first = std::ranges::none_of(
      graph.nodes, [](const Node& node) { return node.primitive->is_product(); });
  for (const Spec& spec : later) {
    if (const auto& start = type_of(spec).weight_start)
      return start(spec, graph.widths[input], is_first);
  }
  return {};
}

LayerSummary summary_of(const LayerBuilder& layer, std::size_t first_node) {
  const Graph& graph = layer.graph;
  LayerSummary summary{layer.spec.type, layer.input_width(), graph.outputs()};
  if (const std::string& option = type_of(layer.spec).shared_launch_option; !option.empty()) {
    summary.label += fmt::format(" {:.2g}", layer.spec.number(option));
  }
  for (const Node& node : std::span(graph.nodes).subspan(first_node)) {
    for (const auto& [name, sizes] : node.parameters) {
      summary.parameters += sizes.size() == 2 ? sizes[0] * sizes[1] : sizes[0];
    }
  }
  return summary;
}

/// Adds the layers inside `parent`, one after another.
std::vector<LayerSummary> add_layers(const LayerBuilder& parent, Value value,
                                     std::optional<Index> output_width) {
  std::vector<LayerSummary> summaries;
  const std::span layers(parent.spec.layers);
  const std::size_t setter = width_setter(layers);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    // The layer that sets the width aims at outputs of about 1, whatever follows it.
    LayerBuilder layer{
        .graph = parent.graph,
        .spec = layers[i],
        .input = value,
        .place = fmt::format("{}.layers[{}]", parent.place, i),
        .tensor_prefix = fmt::format("{}layers.{}.", parent.tensor_prefix, i),
        .wanted_width = i == setter ? output_width : std::nullopt,
        .weight_start =
            i == setter ? WeightStart() : start_before(layers.subspan(i + 1), parent.graph, value),
        .frozen = parent.frozen || is_frozen(layers[i])};
    const std::size_t first_node = parent.graph.nodes.size();
    value = type_of(layers[i]).build(layer);
    summaries.push_back(summary_of(layer, first_node));
  }
  return summaries;
}

}  // namespace

Value LayerBuilder::add_inner_layers(Value from, std::optional<Index> output_width) {
  add_layers(*this, from, output_width);
  return graph.nodes.size();
}

Value LayerBuilder::add_node(std::shared_ptr<const Primitive> primitive, std::vector<Value> inputs,
                             std::optional<Index> width, std::string_view prefix) {
  std::vector<ParameterShape> parameters = primitive->parameters();
  for (auto& [name, sizes] : parameters) {
    if (sizes.empty() || sizes.size() > 2 || std::ranges::min(sizes) < 1) {
      reject(R"(the parameter "{}" must have one or two dimensions of at least 1)", name);
    }
    name = fmt::format("{}{}{}", tensor_prefix, prefix, name);
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend() && node->place == place;
         ++node) {
      if (std::ranges::count(node->parameters, name, &ParameterShape::name) > 0) {
        reject(R"({}: has two parameters named "{}"; give one a prefix)", place, name);
      }
    }
  }
  graph.widths.push_back(width.value_or(graph.widths[inputs[0]]));
  const bool trains = !parameters.empty() && primitive->is_trained() && !frozen;
  graph.nodes.push_back(
      {std::move(primitive), std::move(inputs), std::move(parameters), trains, place, spec.type});
  return graph.nodes.size();
}

Architecture make_architecture(std::vector<Spec> layers, const Spec& loss, Index inputs,
                               std::optional<Index> outputs) {
  fill_in_options(layers, "model.layers", layer_catalog());
  if (inputs < 1) reject("a network needs at least one input, but has {}", inputs);
  const Catalog losses = loss_catalog();
  const auto& loss_options = options_of("loss.type", loss.type, "a loss", losses);
  Architecture architecture{.loss = with_defaults("loss", loss, loss_options),
                            .graph = {.widths = {inputs}}};
  check_loss(architecture.loss);
  end_for_loss(layers, loss);

  Graph& graph = architecture.graph;
  Spec model{.layers = std::move(layers)};
  architecture.summaries =
      add_layers({.graph = graph, .spec = model, .place = "model"}, 0, outputs);
  architecture.layers = std::move(model.layers);
  graph.nodes_before_loss = graph.nodes.size() - (traits_of(loss).head.empty() ? 0 : 1);
  if (outputs && graph.outputs() != *outputs) {
    reject(
        "model.layers[{}]: the network has {} outputs, but the targets need {} with the loss {}; "
        R"(end it in a dense layer without "units")",
        width_setter(architecture.layers), graph.outputs(), *outputs, loss.type);
  }
  return architecture;
}

bool suits_head(const Spec& last_layer, const Spec& loss) {
  return type_of(last_layer).sets_width || last_layer.type == traits_of(loss).head;
}

bool takes_coordinates(std::span<const Spec> layers) {
  return std::ranges::any_of(layers, [](const Spec& spec) {
    return type_of(spec).takes_coordinates || takes_coordinates(spec.layers);
  });
}

void erase_shared_launch_options(std::vector<Spec>& layers) {
  for (Spec& spec : layers) {
    spec.options.erase(type_of(spec).shared_launch_option);
    erase_shared_launch_options(spec.layers);
  }
}

}  // namespace matchstick::detail
