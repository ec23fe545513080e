#include "core/src/engine/layered_engine.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/batches.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

LayeredEngine::LayeredEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                             const Options& options, std::uint64_t seed)
    : Engine(stream, optimizer, options,
             cached_steps(stream.device(), parameters.architecture(), options.batch_size),
             options.batch_size),
      seed_(seed),
      network_(parameters, {options.batch_size, options.precision, /*with_gradients=*/true}),
      layers_before_loss_(parameters.architecture().layers_before_loss()),
      inputs_(network_.make_inputs(rows_per_run())),
      targets_(stream.device(), options, rows_per_run(), parameters.architecture().outputs()) {
  for (std::size_t layer = layers_before_loss_; layer-- > 0;) {
    if (parameters.range(layer).size > 0) trained_layers_.push_back(layer);
  }
  if (trained_layers_.empty()) reject("model.layers: has nothing to train; add a dense layer");
  if (stream.device().is_cuda()) side_stream_.emplace(stream.device());
}

void LayeredEngine::select(const EncodedRows& data, ConstView order) {
  gather_rows(stream(), inputs_.view.slice_rows(0, order.rows), data.inputs, order);
  targets_.gather(stream(), data, order);
}

void LayeredEngine::take(const EncodedRows& batch) {
  ops::convert(stream(), inputs_.view.slice_rows(0, batch.inputs.rows), batch.inputs);
  targets_.copy(stream(), batch);
}

void LayeredEngine::enqueue_run(Index rows) {
  for (Index step = 0; rows > 0; ++step, rows -= batch_size()) {
    enqueue_step(step, std::min(batch_size(), rows));
  }
}

void LayeredEngine::enqueue_step(Index step, Index rows) {
  const StepState* state = states() + step;
  const Index first = step * batch_size();
  const Batch batch{.inputs = inputs_.view.slice_rows(first, rows),
                    .targets = targets_.targets(first, rows),
                    .training = true,
                    .seed = seed_,
                    .step = &state->step,
                    .weights = targets_.weights(first, rows)};
  Stream& main = stream();
  network_.forward(main, batch);
  network_.loss(main, batch, losses(0));

  // The main stream carries the gradient down the layers, and the side stream does the rest beside
  // it. A layer's update comes one turn late, when the main stream is done with its weights.
  Stream& side = side_stream_ ? *side_stream_ : main;
  std::size_t above = layers_before_loss_;
  std::optional<std::size_t> due;
  for (const std::size_t layer : trained_layers_) {
    while (--above > layer) network_.backward(main, batch, above);
    side.wait_for(main);
    if (due) optimizer().update(side, network_, *due, state);
    if (layer == trained_layers_.back()) {  // the main stream has nothing else left to do
      network_.parameter_gradients(main, batch, layer);
      optimizer().update(main, network_, layer, state);
    } else {
      network_.parameter_gradients(side, batch, layer);
      network_.backward(main, batch, layer);
      due = layer;
    }
  }
  main.wait_for(side);
}

}  // namespace matchstick::detail
