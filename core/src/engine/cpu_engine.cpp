#include "core/src/engine/cpu_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <matchstick/kernels/copy.hpp>

#include "core/src/engine/cpu_weight_pass.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {
namespace {

void gather_block(View to, ConstView from, const std::int32_t* order) {
  vector_kernels().gather(strided(to), {static_cast<const float*>(from.data), from.row_stride},
                          order, to.rows, to.columns);
}

/// A step has two passes. In the *row pass*, each thread takes its share of the batch forward and
/// back through the whole network. In the *weight pass*, each takes its share of the parameters.
class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const EngineSetup& setup)
      : Engine(setup, /*steps_per_chunk=*/1, setup.options.batch_size),
        parameters_(setup.parameters),
        seed_(setup.members[0].seed) {
    for (Index part = 0; part < parts_for(batch_size()); ++part) {
      networks_.emplace_back(parameters_, layout_.block_rows, &weight_pass_.kept_rows(), kernels_);
    }
  }

  /// The kernels read the flat parameters themselves.
  void reload_parameters() override {}

 private:
  void select_rows(const EncodedRows& data, ConstView order) override {
    data_ = data;
    order_ = static_cast<const std::int32_t*>(order.data);
  }

  void copy_batch(const EncodedRows& batch) override {
    if (inputs_.view().empty()) {
      inputs_ = Buffer(Device::cpu(), Scalar::float32, batch_size(), graph_.inputs());
    }
    ops::convert(stream(), inputs_.view().slice_rows(0, batch.inputs.rows), batch.inputs);
    targets_.copy(stream(), batch);
    data_ = {inputs_.view()};  // The targets and weights are in their places already.
    order_ = nullptr;
  }

  /// A thread needs enough work to outweigh the exchange of weights and values with the others.
  Index parts_for(Index rows) const {
    constexpr Index multiplications_per_thread = 400'000;
    return std::clamp<Index>(rows * layout_.multiplications_per_row / multiplications_per_thread, 1,
                             threads_of(stream()).size());
  }

  void enqueue_chunk(Index rows) override {
    const StepState& state = *states();
    const RowBlock batch{.rows = rows,
                         .parameters = strided(parameters_.flat()).data,
                         .random = {.seed = seed_, .step = &state.step}};
    const Index parts = parts_for(rows);
    const bool splits = layout_.splits_first_layer && parts > 1;
    if (splits) {
      each_block(batch, parts,
                 [&](BlockNetwork& network, const RowBlock& block) { gather(network, block); });
      run_first_layer(batch, parts);
    }
    each_block(batch, parts, [&](BlockNetwork& network, const RowBlock& block) {
      if (!splits) gather(network, block);
      network.forward(block, splits ? 1 : 0);
      run_backward(network, block, rows);
    });
    if (optimizer().clips_norm()) {
      optimizer().clip(stream(), weight_pass_.take_gradients(stream(), networks_[0], batch, parts));
      weight_pass_.apply_gradients(stream(), state);
    } else {
      weight_pass_.take_step(stream(), networks_[0], batch, parts, state);
    }
  }

  /// Deals the batch's rows out to the threads, in whole shards if there are any.
  template <class Visit>
  void each_block(const RowBlock& batch, Index most_parts, const Visit& visit) {
    // A product in bf16 takes 32 rows at once, and each thread rounds all of the weights for its
    // rows.
    const Index strip_rows = options().precision == Precision::bf16 ? 32 : 2;
    const Index group = layout_.shards > 0 ? layout_.shard_rows : strip_rows;
    const Index groups = divide_up(batch.rows, group);
    const Index parts = std::min(most_parts, groups);
    threads_of(stream()).divide(parts, 1, [&](Index part, Index /*end*/) {
      const FlushSubnormals flush;
      const Index end = std::min(batch.rows, groups * (part + 1) / parts * group);
      RowBlock block = batch;
      for (block.first = groups * part / parts * group; block.first < end;
           block.first += block.rows) {
        block.rows = std::min(layout_.block_rows, end - block.first);
        visit(networks_[part], block);
      }
    });
  }

  void gather(const BlockNetwork& network, const RowBlock& block) {
    const View inputs = network.value(block, 0);
    if (order_ == nullptr) {
      return gather_block(inputs, data_.inputs.slice_rows(block.first, block.rows), nullptr);
    }
    const std::int32_t* const order = order_ + block.first;
    gather_block(inputs, data_.inputs, order);
    gather_block(targets_.targets(block.first, block.rows), data_.targets, order);
    if (const View weights = targets_.weights(block.first, block.rows); !weights.empty()) {
      gather_block(weights, data_.weights, order);
    }
  }

  void run_first_layer(const RowBlock& batch, Index parts) {
    threads_of(stream()).divide(parts, 1, [&](Index part, Index /*end*/) {
      const FlushSubnormals flush;
      const Index units = graph_.widths[1];
      networks_[part].forward_units(batch, first_unit_of(part, parts, units),
                                    first_unit_of(part + 1, parts, units));
    });
  }

  void run_backward(BlockNetwork& network, const RowBlock& block, Index batch_rows) {
    vector_kernels().loss(loss_,
                          {.outputs = network.value(block, graph_.nodes_before_loss),
                           .targets = targets_.targets(block.first, block.rows),
                           .row_losses = losses().rows().slice_rows(block.first, block.rows),
                           .gradient = network.gradient(block, graph_.nodes_before_loss),
                           .weights = targets_.weights(block.first, block.rows)},
                          batch_rows);
    network.backward(block);
    if (layout_.shards > 0) weight_pass_.add_to_shards(network, block);
  }

  Parameters& parameters_;
  const Graph& graph_ = parameters_.graph();
  std::uint64_t seed_;
  const VectorKernels& kernels_ =
      options().precision == Precision::bf16 ? *bf16_kernels() : vector_kernels();
  LossFormula loss_ = formula_of(parameters_.architecture().loss);
  CpuLayout layout_{graph_, batch_size()};
  CpuWeightPass weight_pass_{parameters_, optimizer(), layout_, batch_size(), kernels_};
  std::deque<BlockNetwork> networks_;  ///< Each part of the row pass has its own.
  TargetBuffers targets_{Device::cpu(), options(), batch_size(),
                         parameters_.architecture().target_width()};
  EncodedRows data_;
  const std::int32_t* order_ = nullptr;
  Buffer inputs_;  ///< It holds a caller's batch, once there has been one.
};

std::variant<EngineEstimate, std::string> estimate_fused_cpu(const EngineRequest& request) {
  const Graph& graph = request.architecture.graph;
  if (const Node* node = needs_whole_batch(graph)) {
    return fmt::format(R"({} is "{}", which it doesn't run)", node->place, node->layer_type);
  }
  if (const Spec& loss = request.architecture.loss; !is_built_in(loss)) {
    return fmt::format("it doesn't compute the loss {}", loss.type);
  }
  // At most, each value and its gradient are kept for the whole batch.
  double values = 0;
  for (const Index width : graph.widths) values += 2 * static_cast<double>(padded_pitch(width));
  return EngineEstimate{.bytes_per_member =
                            sizeof(float) * values * static_cast<double>(request.batch_size)};
}

std::unique_ptr<Engine> make_fused_cpu(const EngineRequest& /*request*/, const EngineSetup& setup) {
  return std::make_unique<CpuEngine>(setup);
}

}  // namespace

const EngineFactory fused_cpu_engine{"fused", estimate_fused_cpu, make_fused_cpu};

}  // namespace matchstick::detail
