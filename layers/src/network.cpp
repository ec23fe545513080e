#include "layers/internal/network.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/errors.hpp"
#include "layers/internal/losses.hpp"
#include "layers/src/dense.hpp"

namespace matchstick::detail {

Network::Network(Parameters& parameters, const Options& options)
    : parameters_(parameters),
      architecture_(parameters.architecture()),
      options_(options),
      scalar_(options.precision == Precision::bf16 ? Scalar::bfloat16 : parameters.flat().scalar),
      loss_(formula_of(architecture_.loss)) {
  const Device device = parameters.flat().device;
  if (const auto layer = architecture_.unsupported(device, scalar_)) {
    reject(R"(model.layers[{}]: the layer "{}" doesn't support {} on {})", *layer,
           architecture_.layers[*layer].type, name_of(scalar_at(*layer)), device.name());
  }
  if (scalar_ == Scalar::bfloat16) rounded_ = parameters.make_twin(scalar_);
  for (std::size_t i = 0; i < architecture_.layers.size(); ++i) add_stage(i);
  if (options.with_gradients) add_gradients();
}

Scalar Network::scalar_at(std::size_t boundary) const {
  return architecture_.scalar_at(boundary, scalar_);
}

Network::Padded Network::make_padded(Index rows, std::size_t boundary, Scalar scalar) const {
  const Index width = architecture_.widths[boundary];
  Buffer buffer(parameters_.flat().device, scalar, rows, round_up(width, parameters_.padding()));
  const View view = buffer.view().slice_columns(0, width);
  return {std::move(buffer), view};
}

View Network::add_buffer(std::size_t boundary, Scalar scalar) {
  Padded padded = make_padded(options_.max_rows, boundary, scalar);
  buffers_.push_back(std::move(padded.buffer));
  return padded.view;
}

void Network::add_stage(std::size_t index) {
  const std::vector<Spec>& specs = architecture_.layers;
  const auto absorbed = [&](std::size_t i) {
    return i > 0 && i < specs.size() && specs[i].type == "relu" && specs[i - 1].type == "dense";
  };
  const auto parameters_in = [&](Scalar scalar) {
    return parameters_.views(index,
                             scalar == Scalar::bfloat16 ? rounded_.view() : parameters_.flat());
  };

  Stage stage{.layer = architecture_.make(index), .absorbed = absorbed(index)};
  stage.output =
      stage.absorbed ? stages_.back().output : add_buffer(index + 1, scalar_at(index + 1));
  for (const View& view : parameters_in(scalar_at(index))) stage.parameters.emplace_back(view);
  if (auto* dense = dynamic_cast<Dense*>(stage.layer.get())) {
    dense->tune(
        {parameters_.padding(), absorbed(index + 1), options_.precision == Precision::tf32});
    stage.parameters[1] = parameters_in(stage.output.scalar)[1];  // the bias goes with the output
  }
  stages_.push_back(std::move(stage));
}

void Network::add_gradients() {
  gradients_ = parameters_.make_twin(parameters_.flat().scalar);
  // A layer's gradients have the type of its input. So the last dense layer of a bf16 network gets
  // a buffer of its own, into which the float32 gradient from the layer after it is rounded.
  View from_above;
  for (std::size_t i = architecture_.layers_before_loss(); i-- > 0;) {
    Stage& stage = stages_[i];
    const bool shared = !from_above.empty() && from_above.scalar == scalar_at(i);
    stage.output_gradient = shared ? from_above : add_buffer(i + 1, scalar_at(i));
    stage.input_gradient = stage.absorbed ? stage.output_gradient : add_buffer(i, scalar_at(i));
    stage.gradients = parameters_.views(i, gradients_.view());
    from_above = stage.input_gradient;
  }
  if (from_above.empty()) stages_[0].input_gradient = add_buffer(0, scalar_at(0));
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

ConstView Network::input_of(const Batch& batch, std::size_t layer) const {
  if (layer == 0) return batch.inputs;
  return stages_[layer - 1].output.slice_rows(0, batch.inputs.rows);
}

Pass Network::pass_of(Stream& stream, const Batch& batch, std::size_t layer) const {
  const Stage& stage = stages_[layer];
  return {stream,
          input_of(batch, layer),
          stage.output.slice_rows(0, batch.inputs.rows),
          stage.parameters,
          batch.training,
          {batch.seed, training_sequences + static_cast<std::uint32_t>(layer), batch.step}};
}

void Network::forward(Stream& stream, const Batch& batch) {
  for (std::size_t i = 0; i < architecture_.layers_before_loss(); ++i) {
    if (!stages_[i].absorbed) stages_[i].layer->forward(pass_of(stream, batch, i));
  }
}

ConstView Network::outputs(Stream& stream, const Batch& batch) {
  for (std::size_t i = architecture_.layers_before_loss(); i < stages_.size(); ++i) {
    stages_[i].layer->forward(pass_of(stream, batch, i));
  }
  return input_of(batch, stages_.size());
}

void Network::loss(Stream& stream, const Batch& batch, View row_losses) {
  const std::size_t end = architecture_.layers_before_loss();
  const Index rows = batch.inputs.rows;
  View gradient;
  if (options_.with_gradients) {
    gradient =
        end > 0 ? stages_[end - 1].output_gradient.slice_rows(0, rows) : input_gradient(rows);
  }
  compute_loss(
      stream, loss_,
      {before_loss(batch), batch.targets, row_losses.slice_rows(0, rows), gradient, batch.weights});
}

void Network::backward(Stream& stream, const Batch& batch, std::size_t layer) {
  const Stage& stage = stages_[layer];
  const Index rows = batch.inputs.rows;
  stage.layer->backward(pass_of(stream, batch, layer), stage.output_gradient.slice_rows(0, rows),
                        stage.input_gradient.slice_rows(0, rows));
  if (layer > 0 && stages_[layer - 1].output_gradient.data != stage.input_gradient.data) {
    ops::convert(stream, stages_[layer - 1].output_gradient.slice_rows(0, rows),
                 stage.input_gradient.slice_rows(0, rows));
  }
}

void Network::parameter_gradients(Stream& stream, const Batch& batch, std::size_t layer) {
  const Stage& stage = stages_[layer];
  stage.layer->parameter_gradients(pass_of(stream, batch, layer),
                                   stage.output_gradient.slice_rows(0, batch.inputs.rows),
                                   stage.gradients);
}

}  // namespace matchstick::detail
