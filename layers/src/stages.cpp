#include <algorithm>

#include "layers/internal/block_network.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/dropout.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/opaque.hpp"

namespace matchstick::detail {
namespace {

/// Makes a node the last of a stage's element steps, if it can be.
bool add_step(BlockStage& stage, const Graph& graph, std::size_t node, bool training) {
  ElementSteps& steps = stage.steps;
  if (steps.dropout_rate > 0) return false;
  if (const auto* dropout = graph.nodes[node].as<primitive::Dropout>()) {
    if (training) steps.dropout_rate = dropout->rate;
    steps.random.sequence = training_sequences + static_cast<std::uint32_t>(node);
  } else if (const auto* activation = graph.nodes[node].as<primitive::Activation>();
             activation != nullptr && !steps.activation) {
    steps.activation = activation->formula;
  } else {
    return false;
  }
  stage.output = node + 1;
  return true;
}

}  // namespace

const Node* needs_whole_batch(const Graph& graph) {
  // A user's layer may have state, or mix its rows. Random numbers depend on a row's place.
  const auto found = std::ranges::find_if(graph.nodes, [](const Node& node) {
    return node.as<primitive::Opaque>() != nullptr ||
           (node.primitive->is_random() && node.as<primitive::Dropout>() == nullptr);
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

std::vector<BlockStage> fuse_stages(const Graph& graph, bool training) {
  std::vector<BlockStage> stages;
  std::vector<bool> needs_gradient(graph.widths.size());
  const std::size_t end = training ? graph.nodes_before_loss : graph.nodes.size();
  for (std::size_t i = 0; i < end; ++i) {
    const Node& node = graph.nodes[i];
    const bool is_trained = node.trains;
    needs_gradient[i + 1] = is_trained || std::ranges::any_of(node.inputs, [&](Value input) {
                              return needs_gradient[input];
                            });
    // A value that is fused away must have no other reader, and the loss is one.
    const bool continues = i > 0 && i != graph.nodes_before_loss && node.inputs[0] == i &&
                           graph.uses_of(i) == 1 && stages.back().kind != BlockStage::Kind::general;
    if (continues && add_step(stages.back(), graph, i, training)) continue;
    BlockStage stage{.node = i,
                     .output = i + 1,
                     .is_trained = is_trained,
                     .needs_gradient = needs_gradient[i + 1]};
    if (node.as<primitive::Linear>() != nullptr) {
      stage.kind = BlockStage::Kind::product;
    } else if (add_step(stage, graph, i, training)) {
      stage.kind = BlockStage::Kind::elements;
    }
    stages.push_back(stage);
  }
  return stages;
}

}  // namespace matchstick::detail
