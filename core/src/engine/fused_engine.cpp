#include "core/src/engine/fused_engine.hpp"

#include <fmt/format.h>

#include <matchstick/kernels/copy.hpp>

#include "core/src/engine/encoding_engine.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {
namespace {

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
