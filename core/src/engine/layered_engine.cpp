#include "core/src/engine/layered_engine.hpp"

#include <matchstick/kernels/copy.hpp>
#include <numeric>

#include "kernels/internal/batches.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// It gathers all of a chunk's batches at once.
class LayeredEngine final : public Engine {
 public:
  explicit LayeredEngine(const EngineSetup& setup)
      : Engine(
            setup,
            cached_steps(setup.stream.device(), setup.parameters.graph(), setup.options.batch_size),
            setup.options.batch_size),
        graph_(setup.parameters.graph()),
        seed_(setup.members[0].seed),
        network_(setup.parameters, {batch_size(), options().precision, /*with_gradients=*/true}),
        inputs_(network_.make_inputs(rows_per_chunk())),
        targets_(stream().device(), options(), rows_per_chunk(),
                 setup.parameters.architecture().target_width()) {
    for (std::size_t node = graph_.nodes_before_loss; node-- > 0;) {
      if (graph_.nodes[node].trains) trained_nodes_.push_back(node);
    }
    if (trained_nodes_.empty())
      reject("model.layers: has nothing to train; add a dense layer that is not frozen");
    if (stream().device().is_cuda()) side_stream_.emplace(stream().device());
  }

  void reload_parameters() override { network_.round_parameters(stream()); }

 private:
  void select_rows(const EncodedRows& data, ConstView order) override {
    gather_rows(stream(), inputs_.view.slice_rows(0, order.rows), data.inputs, order);
    targets_.gather(stream(), data, order);
  }

  void copy_batch(const EncodedRows& batch) override {
    ops::convert(stream(), inputs_.view.slice_rows(0, batch.inputs.rows), batch.inputs);
    targets_.copy(stream(), batch);
  }

  void enqueue_chunk(Index rows) override {
    for (Index step = 0; rows > 0; ++step, rows -= batch_size()) {
      enqueue_step(step, std::min(batch_size(), rows));
    }
  }

  void enqueue_step(Index step, Index rows) {
    const StepState* state = states() + step;
    const Index first = step * batch_size();
    const StepScaling scaling = scaling_of(step, rows);
    const Batch batch{.inputs = inputs_.view.slice_rows(first, rows),
                      .targets = targets_.targets(first, rows),
                      .training = true,
                      .seed = seed_,
                      .step = &state->step,
                      .weights = targets_.weights(first, rows),
                      .scaling = scaling};
    const auto update = [&](Stream& on, std::size_t node) {
      optimizer().update(on, {network_.gradients(), network_.rounded_parameters()}, node, state,
                         scaling);
    };
    Stream& main = stream();
    network_.forward(main, batch);
    network_.loss(main, batch, losses().rows());

    // The main stream carries the gradient back through the nodes, and the side stream does the
    // rest beside it. A node's update comes one turn late, when the main stream has finished with
    // its weights.
    Stream& side = side_stream_ ? *side_stream_ : main;
    std::size_t above = graph_.nodes_before_loss;
    std::optional<std::size_t> awaiting_update;
    const bool clips = optimizer().clips_norm();
    for (const std::size_t node : trained_nodes_) {
      while (--above > node) network_.backward(main, batch, above);
      side.wait_for(main);
      if (awaiting_update && !clips) update(side, *awaiting_update);
      if (node == trained_nodes_.back()) {  // The main stream has nothing else left to do.
        network_.parameter_gradients(main, batch, node);
        if (!clips) update(main, node);
      } else {
        network_.parameter_gradients(side, batch, node);
        network_.backward(main, batch, node);
        awaiting_update = node;
      }
    }
    main.wait_for(side);
    if (!clips) return;
    optimizer().clip(main, network_.gradients(), scaling);
    for (const std::size_t node : trained_nodes_) update(main, node);
  }

  const Graph& graph_;
  std::uint64_t seed_;
  std::optional<Stream> side_stream_;
  Network network_;
  std::vector<std::size_t> trained_nodes_;  ///< They are listed last first.
  Network::Padded inputs_;                  ///< A chunk's batches, one after another.
  TargetBuffers targets_;
};

std::variant<EngineEstimate, std::string> estimate_layered(const EngineRequest& request) {
  const std::vector<Index>& widths = request.architecture.graph.widths;
  const double values =
      std::accumulate(widths.begin(), widths.end(), 0.0) * static_cast<double>(request.batch_size);
  // Each value has a gradient too.
  return EngineEstimate{
      .bytes_per_member = 2 * values * static_cast<double>(size_of(storage_of(request.precision)))};
}

std::unique_ptr<Engine> make_layered(const EngineRequest& /*request*/, const EngineSetup& setup) {
  return std::make_unique<LayeredEngine>(setup);
}

}  // namespace

const EngineFactory layered_engine{"layered", estimate_layered, make_layered};

}  // namespace matchstick::detail
