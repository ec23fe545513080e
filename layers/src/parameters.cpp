#include "layers/internal/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/internal/errors.hpp"
#include "layers/src/dense.hpp"

namespace matchstick::detail {
namespace {

/// Tensors start on multiples of this many elements, which suits every library's wide loads.
constexpr Index alignment = 128;

Index rows_of(const ParameterShape& shape) {
  return shape.dimensions.size() == 2 ? shape.dimensions[0] : 1;
}

std::string tensor_name(std::size_t layer, const ParameterShape& shape) {
  return fmt::format("layers.{}.{}", layer, shape.name);
}

Parameters::Range lay_out_layer(const Layer& layer, Index offset, Index padding) {
  Parameters::Range range{.offset = offset};
  for (const ParameterShape& shape : layer.parameters()) {
    const std::vector<Index>& sizes = shape.dimensions;
    if (sizes.empty() || sizes.size() > 2 || std::ranges::min(sizes) < 1) {
      reject(R"(the parameter "{}" must have one or two dimensions of at least 1)", shape.name);
    }
    range.slots.push_back({shape, 0, round_up(sizes.back(), padding)});
  }
  for (const std::size_t rank : {2, 1}) {
    for (Parameters::Slot& slot : range.slots) {
      if (slot.shape.dimensions.size() != rank) continue;
      slot.offset = offset + range.size;
      const Index rows = rank == 2 ? round_up(rows_of(slot.shape), padding) : 1;
      range.size += round_up(rows * slot.pitch, alignment);
    }
    if (rank == 2) range.matrix_size = range.size;
  }
  return range;
}

}  // namespace

std::vector<Parameters::Range> lay_out(const Architecture& architecture, Index padding) {
  std::vector<Parameters::Range> ranges;
  Index size = 0;
  for (std::size_t i = 0; i < architecture.layers.size(); ++i) {
    const bool dense = architecture.layers[i].type == "dense";
    ranges.push_back(lay_out_layer(*architecture.make(i), size, dense ? padding : 1));
    size += ranges.back().size;
  }
  return ranges;
}

Parameters::Parameters(const Architecture& architecture, Device device, Scalar scalar,
                       std::optional<Index> padding, Index members)
    : architecture_(architecture),
      padding_(padding.value_or(device.is_cuda() ? gpu_padding : 1)),
      ranges_(lay_out(architecture, padding_)),
      values_(device, scalar, members, ranges_.back().offset + ranges_.back().size) {}

Buffer Parameters::make_twin(Scalar scalar) const {
  return {values_.view().device, scalar, values_.view().rows, values_.view().columns};
}

std::vector<View> Parameters::views(std::size_t layer, View flat) const {
  std::vector<View> views;
  for (const Slot& slot : ranges_[layer].slots) {
    const Index rows = rows_of(slot.shape);
    views.push_back(flat.slice_rows(0, 1)
                        .slice_columns(slot.offset, rows * slot.pitch)
                        .reshaped(rows, slot.pitch)
                        .slice_columns(0, slot.shape.dimensions.back()));
  }
  return views;
}

void Parameters::initialize(Stream& stream, std::uint64_t seed, Index member) {
  for (std::uint32_t i = 0; i < ranges_.size(); ++i) {
    architecture_.make(i)->initialize(stream, views(i, flat(member)),
                                      {seed, initialize_sequences + i});
  }
}

void Parameters::upload(Stream& stream, const NamedTensors& weights, View flat) const {
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    auto slot = ranges_[i].slots.begin();
    for (const View& view : views(i, flat)) {
      const Tensor& tensor = weights.at(tensor_name(i, slot++->shape));
      transfer(stream, view, {tensor.values.data(), view.rows, view.columns});
    }
  }
  stream.synchronize();
}

NamedTensors Parameters::download(Stream& stream, View flat) const {
  NamedTensors weights;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    auto slot = ranges_[i].slots.begin();
    for (const View& view : views(i, flat)) {
      const ParameterShape& shape = slot++->shape;
      Tensor& tensor = weights[tensor_name(i, shape)];
      tensor = {shape.dimensions, std::vector<float>(view.size())};
      transfer(stream, {tensor.values.data(), view.rows, view.columns}, view);
    }
  }
  stream.synchronize();
  return weights;
}

NamedTensors shapes_of(const Architecture& architecture) {
  NamedTensors shapes;
  for (std::size_t i = 0; i < architecture.layers.size(); ++i) {
    for (const ParameterShape& shape : architecture.make(i)->parameters())
      shapes[tensor_name(i, shape)] = {shape.dimensions};
  }
  return shapes;
}

void check_weights(const Architecture& architecture, const NamedTensors& weights) {
  std::set<std::string> used;
  for (std::size_t i = 0; i < architecture.layers.size(); ++i) {
    for (const ParameterShape& shape : architecture.make(i)->parameters()) {
      const std::string name = tensor_name(i, shape);
      const auto entry = weights.find(name);
      if (entry == weights.end()) {
        reject(R"(there is no tensor "{}" for model.layers[{}] ({}))", name, i,
               architecture.layers[i].type);
      }
      const Tensor& tensor = entry->second;
      if (tensor.dimensions != shape.dimensions) {
        reject(R"(the tensor "{}" is [{}], but model.layers[{}] needs [{}])", name,
               fmt::join(tensor.dimensions, ", "), i, fmt::join(shape.dimensions, ", "));
      }
      if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); })) {
        reject(R"(the tensor "{}" holds NaN or infinity)", name);
      }
      used.insert(name);
    }
  }
  for (const auto& [name, tensor] : weights) {
    if (!used.contains(name)) reject(R"(the tensor "{}" belongs to no layer)", name);
  }
}

}  // namespace matchstick::detail
