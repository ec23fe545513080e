#include "core/src/model/fused_network.hpp"

#include <fmt/format.h>

#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/add.hpp"
#include "layers/internal/primitives/dropout.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/normalize.hpp"
#include "layers/internal/primitives/scale_shift.hpp"
#include "layers/internal/primitives/softmax.hpp"

namespace matchstick::detail {
namespace {

/// If the node ends a residual block, returns the value that goes round the block.
std::optional<Value> skipped_value(const Graph& graph, std::size_t node) {
  const auto* add = graph.nodes[node].as<primitive::Add>();
  const std::vector<Value>& inputs = graph.nodes[node].inputs;
  if (add == nullptr || add->factor != 1 || inputs[1] != node) return std::nullopt;
  return inputs[0];
}

/// Says whether the node and the next one make a layer norm.
bool starts_layer_norm(const Graph& graph, std::size_t node) {
  if (graph.nodes[node].as<primitive::Normalize>() == nullptr ||
      node + 1 >= graph.nodes_before_loss || graph.uses_of(node + 1) != 1) {
    return false;
  }
  const auto* next = graph.nodes[node + 1].as<primitive::ScaleShift>();
  return next != nullptr && next->has_bias && graph.nodes[node + 1].inputs[0] == node + 1;
}

}  // namespace

std::variant<fused::Network, std::string> fused_network(const Graph& graph, Index batch_size,
                                                        Precision precision,
                                                        std::size_t first_node) {
  fused::Network network{.widths = {graph.widths[first_node]},
                         .inner = {{}},
                         .batch_size = batch_size,
                         .fp16 = precision == Precision::fp16,
                         .planar_inputs = first_node > 0};
  const std::vector<ParameterRange> ranges = lay_out(graph, Parameters::gpu_padding);
  const std::size_t end = graph.nodes_before_loss;
  std::optional<std::string> unless_dense_follows;
  for (std::size_t i = first_node; i < end; ++i) {
    const Node& node = graph.nodes[i];
    const auto cannot = [&](std::string_view unless = "") {
      return fmt::format(R"({} is "{}", which it doesn't run{})", node.place, node.layer_type,
                         unless);
    };
    std::vector<fused::InnerLayer>& inner = network.inner.back();
    for (std::size_t later = i; later < end; ++later) {
      if (skipped_value(graph, later) == i)
        inner.emplace_back(fused::Fork{static_cast<Index>(later)});
    }
    if (const std::optional<Value> skipped = skipped_value(graph, i); skipped >= first_node) {
      inner.emplace_back(fused::Join{static_cast<Index>(i)});
      unless_dense_follows = cannot(" after the last dense layer");
      continue;
    }
    if (node.inputs != std::vector<Value>{i}) return cannot();
    if (node.as<primitive::Linear>() != nullptr) {
      if (!node.trains) return cannot(" when it is frozen");
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      network.dense.push_back({slots[0].offset, slots[0].pitch, slots[1].offset});
      network.widths.push_back(graph.widths[i + 1]);
      network.inner.emplace_back();
      unless_dense_follows.reset();
    } else if (const auto* dropout = node.as<primitive::Dropout>()) {
      inner.emplace_back(
          fused::Dropout{dropout->rate, training_sequences + static_cast<std::uint32_t>(i)});
    } else if (const auto* activation = node.as<primitive::Activation>()) {
      inner.emplace_back(fused::Activation{activation->formula});
    } else if (starts_layer_norm(graph, i)) {
      if (!graph.nodes[++i].trains) return cannot(" when it is frozen");
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      inner.emplace_back(fused::LayerNorm{node.as<primitive::Normalize>()->epsilon, slots[0].offset,
                                          slots[1].offset});
      unless_dense_follows = cannot(" after the last dense layer");
    } else if (node.as<primitive::Softmax>() != nullptr) {
      if (i + 1 < end) return cannot(" unless it comes last");
      network.softmax = true;
    } else {
      return cannot();
    }
  }
  if (network.dense.empty()) return "the network has no dense layer";
  if (unless_dense_follows) return *unless_dense_follows;
  return network;
}

}  // namespace matchstick::detail
