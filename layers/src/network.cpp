#include "layers/internal/network.hpp"

#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/errors.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/linear.hpp"

namespace matchstick::detail {

Network::Network(Parameters& parameters, const Options& options)
    : parameters_(parameters),
      graph_(parameters.graph()),
      options_(options),
      scalar_(storage_of(options.precision, parameters.flat().scalar)) {
  const Device device = parameters.flat().device;
  if (const Node* node = graph_.unsupported(device, scalar_)) {
    reject(R"({}: the layer "{}" doesn't support {} on {})", node->place, node->layer_type,
           name_of(scalar_of(node->inputs[0])), device.name());
  }
  if (is_half(scalar_)) rounded_ = parameters.zeros_like(scalar_);
  for (std::size_t node = 0; node < graph_.nodes.size(); ++node) add_stage(node);
  if (!options.with_gradients) return;
  add_gradients();
  if (!options.with_loss) return;
  loss_.emplace(
      parameters.architecture().loss,
      ConstView(nullptr, parameters.flat().scalar, options.max_rows, graph_.outputs(), device));
}

/// Whether the node is a ReLU that the product before it applies. Its input and output are then one
/// buffer, which serves its derivative just as well.
bool Network::is_absorbed(std::size_t node) const {
  if (node == 0 || node >= graph_.nodes.size()) return false;
  const auto* activation = graph_.nodes[node].as<primitive::Activation>();
  return activation != nullptr && activation->formula == activation_formula<activation::Relu> &&
         graph_.nodes[node - 1].primitive->is_product() && graph_.nodes[node].inputs[0] == node &&
         graph_.uses_of(node) == 1;
}

Network::Padded Network::make_padded(Index rows, Value value, Scalar scalar) const {
  const Index width = graph_.widths[value];
  Buffer buffer(parameters_.flat().device, scalar, rows, round_up(width, parameters_.padding()));
  const View view = buffer.view().slice_columns(0, width);
  return {std::move(buffer), view};
}

View Network::add_buffer(Value value, Scalar scalar) {
  Padded padded = make_padded(options_.max_rows, value, scalar);
  buffers_.push_back(std::move(padded.buffer));
  return padded.view;
}

void Network::add_stage(std::size_t node) {
  const Node& described = graph_.nodes[node];
  Stage& stage = stages_.emplace_back();
  stage.primitive = described.primitive->tuned(
      {parameters_.padding(), options_.precision == Precision::tf32, parameters_.flat().device,
       options_.with_gradients, is_absorbed(node + 1), options_.max_rows});
  if (!stage.primitive) stage.primitive = described.primitive;
  stage.inputs.resize(described.inputs.size());
  values_.push_back(is_absorbed(node) ? values_.back() : add_buffer(node + 1, scalar_of(node + 1)));

  // A matrix has the type of the input that it multiplies, and a vector has that of the output.
  for (const ParameterShape& shape : described.parameters) {
    const Value like = shape.dimensions.size() == 2 ? described.inputs[0] : node + 1;
    const View flat = is_half(scalar_of(like)) ? rounded_.view() : parameters_.flat();
    stage.parameters.emplace_back(parameters_.views(node, flat)[stage.parameters.size()]);
  }
}

void Network::add_gradients() {
  gradients_ = parameters_.zeros_like(parameters_.flat().scalar);
  value_gradients_.resize(end_ + 1);
  for (std::size_t node = end_; node-- > 0;) {
    Stage& stage = stages_[node];
    stage.parameter_gradients = parameters_.views(node, gradients_.view());
    // A node's gradients have the type of its inputs. So the last product of a 16-bit network gets
    // a buffer of its own, into which the float32 gradient from the nodes after it is rounded.
    const Scalar scalar = scalar_of(graph_.nodes[node].inputs[0]);
    View& from_above = value_gradients_[node + 1];
    if (from_above.empty()) from_above = add_buffer(node + 1, scalar);
    stage.output_gradient = from_above.scalar == scalar ? from_above : add_buffer(node + 1, scalar);
    for (const Value input : graph_.nodes[node].inputs) {
      stage.input_gradients.push_back(is_absorbed(node) ? stage.output_gradient
                                                        : add_buffer(input, scalar));
      if (value_gradients_[input].empty()) value_gradients_[input] = stage.input_gradients.back();
    }
  }
  if (value_gradients_[0].empty()) value_gradients_[0] = add_buffer(0, scalar_of(0));
}

void Network::use_parameters(ConstView flat) {
  for (Stage& stage : stages_) {
    for (ConstView& view : stage.parameters) {
      const auto offset = static_cast<const char*>(view.data) - static_cast<const char*>(in_use_);
      view.data = static_cast<const char*>(flat.data) + offset;
    }
  }
  in_use_ = flat.data;
}

void Network::round_parameters(Stream& stream) {
  if (!rounded_.view().empty()) ops::convert(stream, rounded_.view(), parameters_.flat());
}

ConstView Network::value_of(const Batch& batch, Value value) const {
  return value == 0 ? batch.inputs : ConstView(values_[value].slice_rows(0, batch.inputs.rows));
}

PrimitivePass Network::pass_of(Stream& stream, const Batch& batch, std::size_t node) {
  Stage& stage = stages_[node];
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    stage.inputs[i] = value_of(batch, graph_.nodes[node].inputs[i]);
  }
  return {stream,
          stage.inputs,
          values_[node + 1].slice_rows(0, batch.inputs.rows),
          stage.parameters,
          batch.training,
          {batch.seed, training_sequences + static_cast<std::uint32_t>(node), batch.step}};
}

void Network::forward(Stream& stream, const Batch& batch) {
  for (std::size_t node = 0; node < end_; ++node) {
    const bool absorbed = values_[node + 1].data == values_[node].data;
    if (!absorbed) stages_[node].primitive->forward(pass_of(stream, batch, node));
  }
}

ConstView Network::outputs(Stream& stream, const Batch& batch) {
  for (std::size_t node = end_; node < stages_.size(); ++node) {
    stages_[node].primitive->forward(pass_of(stream, batch, node));
  }
  return value_of(batch, stages_.size());
}

void Network::loss(Stream& stream, const Batch& batch, View row_losses) {
  const Index rows = batch.inputs.rows;
  (*loss_)(stream, {before_loss(batch), batch.targets, row_losses.slice_rows(0, rows),
                    output_gradient(rows), batch.weights, batch.scaling});
}

void Network::backward_pass(Stream& stream, const Batch& batch, bool with_parameters) {
  for (std::size_t node = end_; node-- > 0;) {
    if (with_parameters && graph_.nodes[node].trains) parameter_gradients(stream, batch, node);
    backward(stream, batch, node);
  }
}

void Network::backward(Stream& stream, const Batch& batch, std::size_t node) {
  const Stage& stage = stages_[node];
  const auto in_batch = [&](View view) { return view.slice_rows(0, batch.inputs.rows); };
  if (values_[node + 1].data == values_[node].data) {  // The node is an absorbed ReLU.
    const auto* product = dynamic_cast<const primitive::Linear*>(stages_[node - 1].primitive.get());
    if (product != nullptr && product->sums_in_strips(values_[node])) {
      return product->relu_backward(stream, in_batch(values_[node]),
                                    in_batch(stage.output_gradient));
    }
  }
  for (std::size_t i = 0; i < stage.inputs.size(); ++i) {
    const Value input = graph_.nodes[node].inputs[i];
    const View part = in_batch(stage.input_gradients[i]);
    const View total = in_batch(value_gradients_[input]);
    stage.primitive->backward(pass_of(stream, batch, node), i, in_batch(stage.output_gradient),
                              part);
    if (part.data != total.data) multiply_add(stream, total, part, 1, total);
    if (input > 0 && stages_[input - 1].output_gradient.data != total.data) {
      ops::convert(stream, in_batch(stages_[input - 1].output_gradient), total);
    }
  }
}

void Network::parameter_gradients(Stream& stream, const Batch& batch, std::size_t node) {
  const Stage& stage = stages_[node];
  stage.primitive->parameter_gradients(pass_of(stream, batch, node),
                                       stage.output_gradient.slice_rows(0, batch.inputs.rows),
                                       stage.parameter_gradients);
}

}  // namespace matchstick::detail
