#include "core/src/engine/fused_engine.hpp"

#include <fmt/format.h>

#include <matchstick/kernels/copy.hpp>

#include "layers/internal/losses.hpp"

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

std::vector<fused::Member> FusedEngine::members(Parameters& parameters,
                                                std::span<const Trainee> trainees) {
  std::vector<fused::Member> members;
  for (const auto& [architecture, seed] : trainees) {
    const Index k = std::ssize(members);
    const auto row_of = [&](View flat) {
      return flat.empty() ? nullptr : static_cast<float*>(flat.slice_rows(k, 1).data);
    };
    const UpdateRule& rule = optimizer().rule(k);
    const auto decay = static_cast<float>(rule.weight_decay);
    members.push_back({.parameters = row_of(parameters.flat()),
                       .first_moments = row_of(optimizer().first_moments()),
                       .second_moments = row_of(optimizer().second_moments()),
                       .losses = static_cast<double*>(losses(k).data),
                       .seed = seed,
                       .loss = {formula_of(architecture->loss), architecture->outputs()},
                       .sgd = Sgd(rule),
                       .adam = Adam(rule),
                       .weight_decay = decay,
                       .bias_decay = optimizer().decays_biases() ? decay : 0});
    const auto shape = std::get<fused::Shape>(fused_shape(*architecture, batch_size()));
    fused::ElementStep* next = members.back().steps;
    for (const auto& steps : shape.steps) next = std::ranges::copy(steps, next).out;
  }
  return members;
}

FusedEngine::FusedEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                         const Options& options, std::span<const Trainee> trainees,
                         const fused::Plan& plan)
    : Engine(stream, optimizer, options,
             options.streamed
                 ? cached_steps(stream.device(), parameters.architecture(), options.batch_size)
                 : max_steps_per_run,
             plan.loss_slots),
      passes_(stream, plan, members(parameters, trainees), states(), options.classes),
      outputs_(plan.shape.widths.back()) {}

void FusedEngine::select(const EncodedRows& data, ConstView order) {
  passes_.read_from({static_cast<const float*>(data.inputs.data), data.targets.data,
                     static_cast<const float*>(data.weights.data),
                     static_cast<const std::int32_t*>(order.data), order.column_stride});
}

void FusedEngine::take(const EncodedRows& batch) {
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
