#include "layers/internal/parameters.hpp"

#include <matchstick/kernels/detail/rounding.hpp>

namespace matchstick::detail {
namespace {

/// Tensors start on multiples of this many elements, which suits every library's wide loads.
constexpr Index tensor_alignment = 128;

ParameterRange lay_out_node(const Node& node, Index offset, Index padding) {
  ParameterRange range{.offset = offset};
  range.slots.resize(node.parameters.size());
  for (const std::size_t rank : {2, 1}) {
    for (std::size_t i = 0; i < node.parameters.size(); ++i) {
      const std::vector<Index>& sizes = node.parameters[i].dimensions;
      if (sizes.size() != rank) continue;
      range.slots[i] = {offset + range.size, round_up(sizes.back(), padding)};
      const Index rows = rank == 2 ? round_up(sizes[0], padding) : 1;
      range.size += round_up(rows * range.slots[i].pitch, tensor_alignment);
    }
    if (rank == 2) range.matrix_size = range.size;
  }
  return range;
}

}  // namespace

std::vector<ParameterRange> lay_out(const Graph& graph, Index padding) {
  std::vector<ParameterRange> ranges;
  Index size = 0;
  for (const Node& node : graph.nodes) {
    ranges.push_back(lay_out_node(node, size, node.primitive->is_product() ? padding : 1));
    size += ranges.back().size;
  }
  return ranges;
}

Parameters::Parameters(const Architecture& architecture, Device device, Scalar scalar,
                       std::optional<Index> padding, Index members)
    : architecture_(architecture),
      padding_(padding.value_or(device.is_cuda() ? gpu_padding : 1)),
      ranges_(lay_out(graph(), padding_)),
      values_(device, scalar, members, ranges_.back().offset + ranges_.back().size) {}

Buffer Parameters::zeros_like(Scalar scalar) const {
  return {values_.view().device, scalar, values_.view().rows, values_.view().columns};
}

std::vector<View> Parameters::views(std::size_t node, View flat) const {
  std::vector<View> views;
  for (const auto& [offset, pitch] : ranges_[node].slots) {
    const std::vector<Index>& sizes = graph().nodes[node].parameters[views.size()].dimensions;
    const Index rows = sizes.size() == 2 ? sizes[0] : 1;
    views.push_back(flat.slice_rows(0, 1)
                        .slice_columns(offset, rows * pitch)
                        .reshaped(rows, pitch)
                        .slice_columns(0, sizes.back()));
  }
  return views;
}

void Parameters::initialize(Stream& stream, std::uint64_t seed, Index member) {
  for (std::uint32_t i = 0; i < ranges_.size(); ++i) {
    graph().nodes[i].primitive->initialize(stream, views(i, flat(member)),
                                           {seed, initialize_sequences + i});
  }
}

template <class Visit>
void Parameters::each_tensor(View flat, const Visit& visit) const {
  for (std::size_t node = 0; node < ranges_.size(); ++node) {
    auto shape = graph().nodes[node].parameters.begin();
    for (const View& view : views(node, flat)) visit(*shape++, view);
  }
}

void Parameters::upload(Stream& stream, const NamedTensors& tensors, View flat) const {
  each_tensor(flat, [&](const ParameterShape& shape, View view) {
    const auto tensor = tensors.find(shape.name);
    if (tensor == tensors.end()) return;
    transfer(stream, view, {tensor->second.values.data(), view.rows, view.columns});
  });
  stream.synchronize();
}

NamedTensors Parameters::download(Stream& stream, View flat) const {
  NamedTensors tensors;
  each_tensor(flat, [&](const ParameterShape& shape, View view) {
    Tensor& tensor = tensors[shape.name] = {shape.dimensions, std::vector<float>(view.size())};
    transfer(stream, {tensor.values.data(), view.rows, view.columns}, view);
  });
  stream.synchronize();
  return tensors;
}

}  // namespace matchstick::detail
