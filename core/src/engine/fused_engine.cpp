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

std::variant<fused::Plan, std::string> plan_fused(const EngineRequest& request) {
  const auto network = fused_network(request.architecture.graph, request.batch_size);
  if (const auto* reason = std::get_if<std::string>(&network)) return *reason;
  if (const Spec& loss = request.architecture.loss;
      !is_built_in(loss) || traits_of(loss).has_quantiles) {
    return fmt::format("it doesn't compute the loss {}", loss.type);
  }
  if (request.clips_norm)
    return "it updates each weight before the whole gradient is known, so it has no clip_norm";
  auto plan = fused::make_plan(std::get<fused::Network>(network), request.device, request.members);
  if (std::holds_alternative<fused::Plan>(plan) && request.precision != Precision::bf16) {
    return "it computes in bf16, but training.precision asks for another type";
  }
  return plan;
}

std::variant<EngineEstimate, std::string> estimate_fused(const EngineRequest& request) {
  const auto planned = plan_fused(request);
  if (const auto* reason = std::get_if<std::string>(&planned)) return *reason;
  const auto& plan = std::get<fused::Plan>(planned);
  return EngineEstimate{plan.beats_layered, plan.members, static_cast<double>(plan.member_bytes)};
}

std::unique_ptr<Engine> make_fused(const EngineRequest& request, const EngineSetup& setup) {
  return std::make_unique<FusedEngine>(setup, std::get<fused::Plan>(plan_fused(request)));
}

}  // namespace

const EngineFactory fused_gpu_engine{"fused", estimate_fused, make_fused};

std::variant<fused::Network, std::string> fused_network(const Graph& graph, Index batch_size) {
  fused::Network network{.widths = {graph.inputs()}, .elementwise = {{}}, .batch_size = batch_size};
  const std::vector<ParameterRange> ranges = lay_out(graph, Parameters::gpu_padding);
  for (std::uint32_t i = 0; i < graph.nodes_before_loss; ++i) {
    const Node& node = graph.nodes[i];
    const auto cannot = [&](std::string_view unless = "") {
      return fmt::format(R"({} is "{}", which it doesn't run{})", node.place, node.layer_type,
                         unless);
    };
    if (node.inputs != std::vector<Value>{i}) return cannot();
    if (node.as<primitive::Linear>() != nullptr) {
      if (!node.trains) return cannot(" when it is frozen");
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      network.dense.push_back({slots[0].offset, slots[0].pitch, slots[1].offset});
      network.widths.push_back(graph.widths[i + 1]);
      network.elementwise.emplace_back();
    } else if (const auto* dropout = node.as<primitive::Dropout>()) {
      network.elementwise.back().push_back(
          {.dropout_rate = dropout->rate, .sequence = training_sequences + i});
    } else if (const auto* activation = node.as<primitive::Activation>()) {
      network.elementwise.back().push_back({activation->formula});
    } else if (node.as<primitive::Softmax>() != nullptr) {
      if (i + 1 < graph.nodes_before_loss) return cannot(" unless it comes last");
      network.softmax = true;
    } else {
      return cannot();
    }
  }
  if (network.dense.empty()) return "the network has no dense layer";
  return network;
}

std::vector<fused::Member> FusedEngine::members(const EngineSetup& setup) {
  std::vector<fused::Member> members;
  for (const auto& [architecture, seed] : setup.members) {
    const Index k = std::ssize(members);
    const auto row_of = [&](View flat) {
      return flat.empty() ? nullptr : static_cast<float*>(flat.slice_rows(k, 1).data);
    };
    members.push_back(
        {.network = std::get<fused::Network>(fused_network(architecture->graph, batch_size())),
         .loss = formula_of(architecture->loss),
         .rule = optimizer().rule(k),
         .decays_biases = optimizer().decays_biases(),
         .seed = seed,
         .parameters = row_of(setup.parameters.flat()),
         .first_moments = row_of(optimizer().first_moments()),
         .second_moments = row_of(optimizer().second_moments()),
         .losses = static_cast<double*>(losses().rows(k).data)});
  }
  return members;
}

FusedEngine::FusedEngine(const EngineSetup& setup, const fused::Plan& plan)
    : Engine(setup,
             setup.options.streamed ? cached_steps(setup.stream.device(), setup.parameters.graph(),
                                                   setup.options.batch_size)
                                    : max_steps_per_chunk,
             plan.loss_slots),
      runner_(make_runner(stream(), plan, {members(setup), states(), options().classes})),
      outputs_(setup.parameters.graph().outputs()) {}

void FusedEngine::select_rows(const EncodedRows& data, ConstView order) {
  runner_->set_rows({static_cast<const float*>(data.inputs.data), data.targets.data,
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
