#include "core/src/engine/fused_engine.hpp"

#include <fmt/format.h>

#include <matchstick/kernels/copy.hpp>

#include "core/src/engine/encoding_engine.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/add.hpp"
#include "layers/internal/primitives/dropout.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/normalize.hpp"
#include "layers/internal/primitives/scale_shift.hpp"
#include "layers/internal/primitives/softmax.hpp"

namespace matchstick::detail {
namespace {

/// If the node ends a residual block, returns the value that goes round the block.
std::optional<Value> skipped_value(const Graph& graph, std::size_t node) {
  const auto* add = graph.nodes[node].as<primitive::Add>();
  const std::vector<Value>& inputs = graph.nodes[node].inputs;
  if (add == nullptr || add->factor != 1 || inputs[1] != node) return std::nullopt;
  return inputs[0];
}

/// Says whether the node and the next one make a layer norm.
bool starts_layer_norm(const Graph& graph, std::size_t node) {
  if (graph.nodes[node].as<primitive::Normalize>() == nullptr ||
      node + 1 >= graph.nodes_before_loss || graph.uses_of(node + 1) != 1) {
    return false;
  }
  const auto* next = graph.nodes[node + 1].as<primitive::ScaleShift>();
  return next != nullptr && next->has_bias && graph.nodes[node + 1].inputs[0] == node + 1;
}

std::variant<fused::Plan, std::string> plan_fused(const EngineRequest& request) {
  const Graph& graph = request.architecture.graph;
  const std::size_t first_node = encoding_nodes(graph);
  const auto network = fused_network(graph, request.batch_size, request.precision, first_node);
  if (const auto* reason = std::get_if<std::string>(&network)) return *reason;
  if (const Spec& loss = request.architecture.loss;
      !is_built_in(loss) || traits_of(loss).has_quantiles) {
    return fmt::format("it doesn't compute the loss {}", loss.type);
  }
  if (request.clips_norm)
    return "it updates each weight before the whole gradient is known, so it has no clip_norm";
  auto plan = fused::make_plan(std::get<fused::Network>(network), request.device,
                               first_node > 0 ? 1 : request.members);
  if (std::holds_alternative<fused::Plan>(plan) && request.precision != Precision::bf16 &&
      request.precision != Precision::fp16) {
    return "it computes in bf16 or fp16, but training.precision asks for another type";
  }
  return plan;
}

std::variant<EngineEstimate, std::string> estimate_fused(const EngineRequest& request) {
  const auto planned = plan_fused(request);
  if (const auto* reason = std::get_if<std::string>(&planned)) return *reason;
  const auto& plan = std::get<fused::Plan>(planned);
  return EngineEstimate{plan.beats_layered, plan.members,
                        static_cast<double>(plan.member_bytes) +
                            encoding_bytes(request.architecture.graph, request.batch_size)};
}

std::unique_ptr<Engine> make_fused(const EngineRequest& request, const EngineSetup& setup) {
  const auto plan = std::get<fused::Plan>(plan_fused(request));
  if (encoding_nodes(request.architecture.graph) > 0) return make_encoding_engine(setup, plan);
  return std::make_unique<FusedEngine>(setup, plan);
}

}  // namespace

const EngineFactory fused_gpu_engine{"fused", estimate_fused, make_fused};

std::variant<fused::Network, std::string> fused_network(const Graph& graph, Index batch_size,
                                                        Precision precision,
                                                        std::size_t first_node) {
  fused::Network network{.widths = {graph.widths[first_node]},
                         .inner = {{}},
                         .batch_size = batch_size,
                         .fp16 = precision == Precision::fp16,
                         .planar_inputs = first_node > 0};
  const std::vector<ParameterRange> ranges = lay_out(graph, Parameters::gpu_padding);
  const std::size_t end = graph.nodes_before_loss;
  std::optional<std::string> unless_dense_follows;
  for (std::size_t i = first_node; i < end; ++i) {
    const Node& node = graph.nodes[i];
    const auto cannot = [&](std::string_view unless = "") {
      return fmt::format(R"({} is "{}", which it doesn't run{})", node.place, node.layer_type,
                         unless);
    };
    std::vector<fused::InnerLayer>& inner = network.inner.back();
    for (std::size_t later = i; later < end; ++later) {
      if (skipped_value(graph, later) == i)
        inner.emplace_back(fused::Fork{static_cast<Index>(later)});
    }
    if (const std::optional<Value> skipped = skipped_value(graph, i); skipped >= first_node) {
      inner.emplace_back(fused::Join{static_cast<Index>(i)});
      unless_dense_follows = cannot(" after the last dense layer");
      continue;
    }
    if (node.inputs != std::vector<Value>{i}) return cannot();
    if (node.as<primitive::Linear>() != nullptr) {
      if (!node.trains) return cannot(" when it is frozen");
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      network.dense.push_back({slots[0].offset, slots[0].pitch, slots[1].offset});
      network.widths.push_back(graph.widths[i + 1]);
      network.inner.emplace_back();
      unless_dense_follows.reset();
    } else if (const auto* dropout = node.as<primitive::Dropout>()) {
      inner.emplace_back(
          fused::Dropout{dropout->rate, training_sequences + static_cast<std::uint32_t>(i)});
    } else if (const auto* activation = node.as<primitive::Activation>()) {
      inner.emplace_back(fused::Activation{activation->formula});
    } else if (starts_layer_norm(graph, i)) {
      if (!graph.nodes[++i].trains) return cannot(" when it is frozen");
      const std::vector<ParameterRange::Slot>& slots = ranges[i].slots;
      inner.emplace_back(fused::LayerNorm{node.as<primitive::Normalize>()->epsilon, slots[0].offset,
                                          slots[1].offset});
      unless_dense_follows = cannot(" after the last dense layer");
    } else if (node.as<primitive::Softmax>() != nullptr) {
      if (i + 1 < end) return cannot(" unless it comes last");
      network.softmax = true;
    } else {
      return cannot();
    }
  }
  if (network.dense.empty()) return "the network has no dense layer";
  if (unless_dense_follows) return *unless_dense_follows;
  return network;
}

std::vector<fused::Member> FusedEngine::members(const EngineSetup& setup, std::size_t first_node) {
  std::vector<fused::Member> members;
  for (const auto& [architecture, seed] : setup.members) {
    const Index k = std::ssize(members);
    const auto row_of = [&](View flat) {
      return flat.empty() ? nullptr : static_cast<float*>(flat.slice_rows(k, 1).data);
    };
    members.push_back({.network = std::get<fused::Network>(fused_network(
                           architecture->graph, batch_size(), options().precision, first_node)),
                       .loss = formula_of(architecture->loss),
                       .rule = optimizer().rule(k),
                       .decays_biases = optimizer().decays_biases(),
                       .seed = seed,
                       .parameters = row_of(setup.parameters.flat()),
                       .first_moments = row_of(optimizer().first_moments()),
                       .second_moments = row_of(optimizer().second_moments()),
                       .losses = static_cast<double*>(losses().rows(k).data),
                       .peaks = optimizer().gradient_peaks(k)});
  }
  return members;
}

FusedEngine::FusedEngine(const EngineSetup& setup, const fused::Plan& plan, std::size_t first_node,
                         const fused::PlanarInputs& planar)
    : Engine(setup,
             setup.options.streamed || first_node > 0
                 ? cached_steps(setup.stream.device(), setup.parameters.graph(),
                                setup.options.batch_size)
                 : max_steps_per_chunk,
             plan.loss_slots),
      runner_(make_runner(stream(), plan,
                          {members(setup, first_node), states(), options().classes, planar})),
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
