#include "core/src/training/fused_engine.hpp"

#include <fmt/format.h>

#include <matchstick/kernels/copy.hpp>

#include "layers/src/losses.hpp"

namespace matchstick::detail {

std::variant<fused::Shape, std::string> fused_shape(const Architecture& architecture,
                                                    Index batch_size) {
  fused::Shape shape{.widths = {architecture.inputs()}, .steps = {{}}, .batch_size = batch_size};
  const std::vector<Parameters::Range> ranges = lay_out(architecture, Parameters::gpu_padding);
  const std::size_t end = architecture.layers_before_loss();
  for (std::uint32_t i = 0; i < end; ++i) {
    const Spec& layer = architecture.layers[i];
    if (layer.type == "dense") {
      const std::vector<Parameters::Slot>& slots = ranges[i].slots;
      shape.layers.push_back({slots[0].offset, slots[0].pitch, slots[1].offset});
      shape.widths.push_back(architecture.widths[i + 1]);
      shape.steps.emplace_back();
    } else if (layer.type == "dropout") {
      shape.steps.back().push_back(
          {.sequence = training_sequences + i, .mask = DropoutMask<float>(layer.number("rate"))});
    } else if (const std::optional<int> kind = fused::activation_named(layer.type)) {
      shape.steps.back().push_back({.kind = *kind});
    } else if (layer.type == "softmax" && i + 1 == end) {
      shape.softmax = true;
    } else {
      return fmt::format(R"(model.layers[{}] is "{}", and it runs only {})", i, layer.type,
                         layer.type == "softmax" ? "a softmax that comes last" : "built-in layers");
    }
  }
  if (shape.layers.empty()) return "the network has no dense layer";
  if (auto reason = fused::why_too_large(shape)) return *reason;
  return shape;
}

fused::Member fused_member(const fused::Shape& shape, Parameters& parameters, Optimizer& optimizer,
                           std::uint64_t seed, const StepState* states, View losses) {
  const Architecture& architecture = parameters.architecture();
  const auto decay = static_cast<float>(optimizer.rule().weight_decay);
  fused::Member member{.parameters = static_cast<float*>(parameters.flat().data),
                       .first_moments = static_cast<float*>(optimizer.first_moments().data),
                       .second_moments = static_cast<float*>(optimizer.second_moments().data),
                       .states = states,
                       .losses = static_cast<double*>(losses.data),
                       .seed = seed,
                       .loss = {formula_of(architecture.loss), architecture.outputs()},
                       .sgd = Sgd(optimizer.rule()),
                       .adam = Adam(optimizer.rule()),
                       .weight_decay = decay,
                       .bias_decay = optimizer.decays_biases() ? decay : 0};
  fused::ElementStep* next = member.steps;
  for (const auto& steps : shape.steps) next = std::ranges::copy(steps, next).out;
  return member;
}

FusedEngine::FusedEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                         const Options& options, const fused::Plan& plan)
    : Engine(stream, optimizer, options,
             options.streamed
                 ? cached_steps(stream.device(), parameters.architecture(), options.batch_size)
                 : most_steps_per_run,
             plan.loss_slots),
      passes_(stream, plan,
              {fused_member(plan.shape, parameters, optimizer, options.seed, states(), losses())},
              options.classes),
      outputs_(plan.shape.widths.back()) {}

void FusedEngine::select(const Rows& data, ConstView order) {
  passes_.read_from({static_cast<const float*>(data.inputs.data), data.targets.data,
                     static_cast<const float*>(data.weights.data),
                     static_cast<const std::int32_t*>(order.data)});
}

void FusedEngine::take(const Rows& batch) {
  if (!targets_) {
    inputs_ = Buffer(stream().device(), Scalar::float32, batch_size(), batch.inputs.columns);
    targets_.emplace(stream().device(), options(), batch_size(), outputs_);
  }
  const Index rows = batch.inputs.rows;
  ops::convert(stream(), inputs_.view().slice_rows(0, rows), batch.inputs);
  targets_->copy(stream(), batch);
  select({inputs_.view(), targets_->targets(0, rows), targets_->weights(0, rows)}, {});
}

}  // namespace matchstick::detail
