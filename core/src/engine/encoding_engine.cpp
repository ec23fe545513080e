#include "core/src/engine/encoding_engine.hpp"

#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/batches.hpp"
#include "layers/internal/primitives/unit_range.hpp"

namespace matchstick::detail {
namespace {

constexpr std::size_t range_node = 0;
constexpr std::size_t encoding_node = 1;

/// One batch's features and, if the encoding trains, their gradient. A row is a feature.
struct EncodedBatch {
  Buffer features;
  Buffer gradient;

  explicit EncodedBatch(const EngineSetup& setup) {
    const Graph& graph = setup.parameters.graph();
    const auto planes = [&] {
      return Buffer(setup.stream.device(), storage_of(setup.options.precision),
                    graph.widths[encoding_node + 1], round_up(setup.options.batch_size, 16));
    };
    features = planes();
    if (graph.nodes[encoding_node].trains) gradient = planes();
  }

  fused::PlanarInputs for_runner() {
    return {features.view().data, gradient.view().data, features.view().columns};
  }
};

class EncodingEngine final : public FusedEngine {
 public:
  EncodingEngine(const EngineSetup& setup, const fused::Plan& plan, EncodedBatch& batch)
      : FusedEngine(setup, plan, encoding_node + 1, batch.for_runner()),
        parameters_(setup.parameters),
        batch_(std::move(batch)) {}

 private:
  /// Gathers the whole chunk's coordinates, and takes them to the unit range.
  void select_rows(const EncodedRows& data, ConstView order) override {
    FusedEngine::select_rows(data, order);
    const View chunk =
        coordinates_.view().slice_rows(0, order.empty() ? data.inputs.rows : order.rows);
    if (!order.empty()) gather_rows(stream(), chunk, data.inputs, order);
    const ConstView raw = order.empty() ? data.inputs : ConstView(chunk);
    nodes_[range_node].primitive->forward({stream(), {&raw, 1}, chunk, range_, true, {}});
  }

  void enqueue_chunk(Index rows) override {
    for (Index step = 0; rows > 0; ++step, rows -= batch_size()) {
      enqueue_step(step, std::min(batch_size(), rows));
    }
  }

  // NOLINTNEXTLINE(bugprone-parent-virtual-call): the runner's own graph would lack the encoding.
  std::function<void()> record_chunk(Index rows) override { return Engine::record_chunk(rows); }

  void enqueue_step(Index step, Index rows) {
    const auto in_batch = [&](Buffer& planes) {
      return planes.view().transposed().slice_rows(0, rows);
    };
    const ConstView points = coordinates_.view().slice_rows(step * batch_size(), rows);
    const PrimitivePass pass{stream(), {&points, 1}, in_batch(batch_.features), tables_, true, {}};
    encoding_->forward(pass);
    runner().enqueue_step(step, rows);
    if (!nodes_[encoding_node].trains) return;
    encoding_->parameter_gradients(pass, in_batch(batch_.gradient),
                                   parameters_.views(encoding_node, gradients_.view()));
    optimizer().update(stream(), {.gradients = gradients_.view()}, encoding_node, states() + step,
                       scaling_of(step, rows));
  }

  std::vector<ConstView> parameters_of(std::size_t node) {
    const std::vector<View> views = parameters_.views(node, parameters_.flat());
    return {views.begin(), views.end()};
  }

  std::shared_ptr<const Primitive> own_encoding() const {
    const std::shared_ptr<const Primitive>& shared = nodes_[encoding_node].primitive;
    const auto own = shared->tuned({.device = stream().device(), .with_gradients = true});
    return own ? own : shared;
  }

  Parameters& parameters_;
  EncodedBatch batch_;
  const std::vector<Node>& nodes_ = parameters_.graph().nodes;
  std::shared_ptr<const Primitive> encoding_ = own_encoding();
  std::vector<ConstView> range_ = parameters_of(range_node);
  std::vector<ConstView> tables_ = parameters_of(encoding_node);
  Buffer coordinates_{stream().device(), Scalar::float32, rows_per_chunk(),
                      parameters_.graph().inputs()};
  Buffer gradients_ = parameters_.zeros_like(Scalar::float32);
};

}  // namespace

std::size_t encoding_nodes(const Graph& graph) {
  const bool starts_with_one =
      graph.nodes[range_node].as<primitive::UnitRange>() != nullptr && graph.uses_of(0) == 1;
  return starts_with_one ? encoding_node + 1 : 0;
}

double encoding_bytes(const Graph& graph, Index batch_size) {
  if (encoding_nodes(graph) == 0) return 0;
  return static_cast<double>(4 * batch_size * (graph.inputs() + graph.widths[encoding_node + 1]));
}

std::unique_ptr<Engine> make_encoding_engine(const EngineSetup& setup, const fused::Plan& plan) {
  EncodedBatch batch(setup);
  return std::make_unique<EncodingEngine>(setup, plan, batch);
}

}  // namespace matchstick::detail
