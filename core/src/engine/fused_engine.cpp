#include "core/src/engine/fused_engine.hpp"

#include <fmt/format.h>

#include <matchstick/kernels/copy.hpp>

#include "layers/internal/losses.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/dropout.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/softmax.hpp"

namespace matchstick::detail {
namespace {

/// Gives the plan and whether it beats the layered engine, or else why there is no plan.
std::variant<std::pair<fused::Plan, bool>, std::string> plan_fused(const EngineRequest& request) {
  const auto described = fused_shape(request.architecture.graph, request.batch_size);
  if (const auto* reason = std::get_if<std::string>(&described)) return *reason;
  const Device device = request.device;
  const std::optional<fused::Card> card =
      device.is_cuda() ? fused::kernels->card(device) : std::nullopt;
  if (!card) return fmt::format("it needs a GPU of sm_80 or later, and this is {}", device.name());
  if (request.precision != Precision::bf16)
    return "it computes in bf16, but training.precision is another";
  const auto& shape = std::get<fused::Shape>(described);
  fused::Plan plan = fused::make_plan(shape, fused::choose_tiling(shape, *card, request.members));
  if (!fits(plan, *card)) return "the layers are too wide for this GPU's shared memory";
  const bool is_fastest = beats_layered(plan, *card);
  return std::pair(std::move(plan), is_fastest);
}

std::variant<EngineEstimate, std::string> estimate_fused(const EngineRequest& request) {
  const auto planned = plan_fused(request);
  if (const auto* reason = std::get_if<std::string>(&planned)) return *reason;
  const auto& [plan, is_fastest] = std::get<0>(planned);
  return EngineEstimate{is_fastest, plan.tiling.members,
                        fused::tile_bytes * static_cast<double>(plan.trace_tiles)};
}

std::unique_ptr<Engine> make_fused(const EngineRequest& request, const EngineSetup& setup) {
  return std::make_unique<FusedEngine>(setup, std::get<0>(plan_fused(request)).first);
}

}  // namespace

const EngineFactory fused_gpu_engine{"fused", estimate_fused, make_fused};

std::variant<fused::Shape, std::string> fused_shape(const Graph& graph, Index batch_size) {
  fused::Shape shape{.widths = {graph.inputs()}, .steps = {{}}, .batch_size = batch_size};
  const std::vector<ParameterRange> ranges = lay_out(graph, Parameters::gpu_padding);
  for (std::uint32_t i = 0; i < graph.nodes_before_loss; ++i) {
    const Node& node = graph.nodes[i];
    const auto cannot = [&](std::string_view unless = "") {
      return fmt::format(R"({} is "{}", which it doesn't run{})", node.place, node.layer_type,
                         unless);
    };
    if (node.inputs != std::vector<Value>{i}) return cannot();
    if (node.as<primitive::Linear>() != nullptr) {
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      shape.layers.push_back({slots[0].offset, slots[0].pitch, slots[1].offset});
      shape.widths.push_back(graph.widths[i + 1]);
      shape.steps.emplace_back();
    } else if (const auto* dropout = node.as<primitive::Dropout>()) {
      shape.steps.back().push_back(
          {.sequence = training_sequences + i, .mask = DropoutMask<float>(dropout->rate)});
    } else if (const auto* activation = node.as<primitive::Activation>()) {
      shape.steps.back().push_back(
          {activation->formula.index, static_cast<float>(activation->formula.setting)});
    } else if (node.as<primitive::Softmax>() != nullptr) {
      if (i + 1 < graph.nodes_before_loss) return cannot(" unless it comes last");
      shape.softmax = true;
    } else {
      return cannot();
    }
  }
  if (shape.layers.empty()) return "the network has no dense layer";
  if (auto reason = fused::why_too_large(shape)) return *reason;
  return shape;
}

std::vector<fused::Member> FusedEngine::members(const EngineSetup& setup) {
  std::vector<fused::Member> members;
  for (const auto& [architecture, seed] : setup.members) {
    const Index k = std::ssize(members);
    const auto row_of = [&](View flat) {
      return flat.empty() ? nullptr : static_cast<float*>(flat.slice_rows(k, 1).data);
    };
    const UpdateRule& rule = optimizer().rule(k);
    const auto decay = static_cast<float>(rule.weight_decay);
    members.push_back({.parameters = row_of(setup.parameters.flat()),
                       .first_moments = row_of(optimizer().first_moments()),
                       .second_moments = row_of(optimizer().second_moments()),
                       .losses = static_cast<double*>(losses().rows(k).data),
                       .seed = seed,
                       .loss = {formula_of(architecture->loss), architecture->outputs()},
                       .sgd = Sgd(rule),
                       .adam = Adam(rule),
                       .weight_decay = decay,
                       .bias_decay = optimizer().decays_biases() ? decay : 0});
    const auto shape = std::get<fused::Shape>(fused_shape(architecture->graph, batch_size()));
    fused::ElementStep* next = members.back().steps;
    for (const auto& steps : shape.steps) next = std::ranges::copy(steps, next).out;
  }
  return members;
}

FusedEngine::FusedEngine(const EngineSetup& setup, const fused::Plan& plan)
    : Engine(setup,
             setup.options.streamed ? cached_steps(setup.stream.device(), setup.parameters.graph(),
                                                   setup.options.batch_size)
                                    : max_steps_per_chunk,
             plan.loss_slots),
      passes_(stream(), plan, members(setup), states(), options().classes),
      outputs_(plan.shape.widths.back()) {}

void FusedEngine::select_rows(const EncodedRows& data, ConstView order) {
  passes_.read_from({static_cast<const float*>(data.inputs.data), data.targets.data,
                     static_cast<const float*>(data.weights.data),
                     static_cast<const std::int32_t*>(order.data), order.column_stride});
}

void FusedEngine::copy_batch(const EncodedRows& batch) {
  if (!targets_) {
    inputs_ = Buffer(stream().device(), Scalar::float32, batch_size(), batch.inputs.columns);
    targets_.emplace(stream().device(), options(), batch_size(), outputs_);
  }
  const Index rows = batch.inputs.rows;
  ops::convert(stream(), inputs_.view().slice_rows(0, rows), batch.inputs);
  targets_->copy(stream(), batch);
  select_rows({inputs_.view(), targets_->targets(0, rows), targets_->weights(0, rows)}, {});
}

}  // namespace matchstick::detail
