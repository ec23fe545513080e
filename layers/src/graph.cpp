#include "layers/internal/graph.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

Index Graph::uses_of(Value value) const {
  Index uses = 0;
  for (const Node& node : nodes) uses += std::ranges::count(node.inputs, value);
  return uses;
}

bool Graph::is_random() const {
  return std::ranges::any_of(nodes, [](const Node& node) { return node.primitive->is_random(); });
}

Scalar Graph::scalar_of(Value value, Scalar scalar) const {
  if (!is_half(scalar)) return scalar;
  // Only a product or an encoding changes the type, and only where no connection skips it.
  bool before_last_product = false;
  Value earliest_read = nodes.size();
  for (std::size_t node = nodes.size(); node-- > 0;) {
    const Primitive& primitive = *nodes[node].primitive;
    const bool is_skipped = earliest_read <= node;
    if (primitive.needs_precise_inputs() && (node >= value || is_skipped)) return Scalar::float32;
    before_last_product |= primitive.is_product() && node >= value && !is_skipped;
    earliest_read = std::min(earliest_read, std::ranges::min(nodes[node].inputs));
  }
  return before_last_product ? scalar : Scalar::float32;
}

const Node* Graph::unsupported(Device device, Scalar scalar) const {
  for (const Node& node : nodes) {
    if (!node.primitive->supports(device, scalar_of(node.inputs[0], scalar))) return &node;
  }
  return nullptr;
}

NamedTensors Graph::tensors_for(std::span<const Interval> input_ranges) const {
  NamedTensors tensors;
  for (const Node& node : nodes) {
    if (node.inputs[0] != 0) continue;
    auto shape = node.parameters.begin();
    for (Tensor& tensor : node.primitive->parameters_for(input_ranges))
      tensors[shape++->name] = std::move(tensor);
  }
  return tensors;
}

NamedTensors Graph::tensor_shapes() const {
  NamedTensors shapes;
  for (const Node& node : nodes) {
    for (const ParameterShape& shape : node.parameters) shapes[shape.name] = {shape.dimensions};
  }
  return shapes;
}

void Graph::check_tensors(const NamedTensors& tensors) const {
  for (const Node& node : nodes) {
    for (const auto& [name, dimensions] : node.parameters) {
      const auto entry = tensors.find(name);
      if (entry == tensors.end()) {
        reject(R"(there is no tensor "{}" for {} ({}))", name, node.place, node.layer_type);
      }
      const Tensor& tensor = entry->second;
      if (tensor.dimensions != dimensions) {
        reject(R"(the tensor "{}" is [{}], but {} needs [{}])", name,
               fmt::join(tensor.dimensions, ", "), node.place, fmt::join(dimensions, ", "));
      }
      if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); })) {
        reject(R"(the tensor "{}" holds NaN or infinity)", name);
      }
    }
  }
  const NamedTensors own = tensor_shapes();
  for (const auto& [name, tensor] : tensors) {
    if (!own.contains(name)) reject(R"(the tensor "{}" belongs to no layer)", name);
  }
}

Expression Graph::trace(const Expression& input, const NamedTensors& tensors) const {
  std::vector<Expression> values{input};
  for (const Node& node : nodes) {
    std::vector<Expression> operands;
    operands.reserve(node.inputs.size());
    for (const Value value : node.inputs) operands.push_back(values[value]);
    std::vector<Tensor> parameters;
    parameters.reserve(node.parameters.size());
    for (const ParameterShape& shape : node.parameters)
      parameters.push_back(tensors.at(shape.name));
    try {
      values.push_back(node.primitive->trace(operands, parameters));
    } catch (const InputError& error) {
      reject("{}: {}", node.place, error.what());
    }
  }
  return values.back();
}

}  // namespace matchstick::detail
