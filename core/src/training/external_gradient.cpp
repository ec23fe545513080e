#include "core/src/training/external_gradient.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/layer_ops.hpp"
#include "kernels/internal/streams.hpp"

namespace matchstick::detail {

ExternalGradient::ExternalGradient(Learner& learner)
    : learner_(learner),
      network_(
          learner.parameters(),
          {.max_rows = learner.engine().batch_size(), .with_gradients = true, .with_loss = false}),
      inputs_(network_.make_inputs(learner.engine().batch_size())) {}

void ExternalGradient::forward(ConstView inputs, View outputs) {
  const Checks checks("forward(inputs, outputs)");
  const Graph& graph = learner_.parameters().graph();
  checks.shape(0, inputs, inputs.rows, graph.inputs());
  checks.shape(1, outputs, inputs.rows, graph.outputs());
  const View own_inputs = inputs_.view.slice_rows(0, inputs.rows);
  copy_across(stream_, own_inputs, inputs);
  step_of_batch_ = learner_.optimizer().steps_taken();
  const StepState state{.step = static_cast<std::uint32_t>(step_of_batch_)};
  store(stream_, state_.view().data, std::as_bytes(std::span(&state, 1)));
  batch_ = {.inputs = own_inputs,
            .training = true,
            .seed = learner_.members()[0].seed(),
            .step = &static_cast<const StepState*>(state_.view().data)->step};
  network_.forward(stream_, *batch_);
  copy_across(stream_, outputs, network_.outputs(stream_, *batch_));
}

void ExternalGradient::backward(ConstView output_gradient, View input_gradient) {
  if (!batch_ || step_of_batch_ != learner_.optimizer().steps_taken()) {
    reject("backward: needs a call of forward since the weights last changed");
  }
  const Checks checks("backward(output_gradient, input_gradient)");
  const Index rows = batch_->inputs.rows;
  checks.shape(0, output_gradient, rows, learner_.parameters().graph().outputs());
  if (!input_gradient.empty()) checks.shape(1, input_gradient, rows, batch_->inputs.columns);
  copy_across(stream_, network_.output_gradient(rows), output_gradient);
  network_.backward_pass(stream_, *batch_, /*with_parameters=*/true);
  const View sum = gradient_sum_.view();
  multiply_add(stream_, sum, network_.gradients(), 1, has_gradients_ ? Operand(sum) : Operand(0));
  has_gradients_ = true;
  if (!input_gradient.empty()) copy_across(stream_, input_gradient, network_.input_gradient(rows));
}

void ExternalGradient::update(UpdateGuard& guard) {
  if (!has_gradients_) reject("update: needs a call of backward since the last update");
  Optimizer& optimizer = learner_.optimizer();
  const StepState state = optimizer.next_step();
  store(stream_, state_.view().data, std::as_bytes(std::span(&state, 1)));
  ops::copy(stream_, network_.gradients(), gradient_sum_.view());
  optimizer.clip(stream_, network_.gradients());
  guard.run(/*rows=*/0, [&] {
    const std::vector<Node>& nodes = learner_.parameters().graph().nodes;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (nodes[node].trains)
        optimizer.update(stream_, {network_.gradients()}, node,
                         static_cast<const StepState*>(state_.view().data));
    }
  });
  optimizer.set_gradient_peak(stream_, 0, 0);  // No kernel has carried the peak over this step.
  reset();
}

void ExternalGradient::reset() {
  batch_.reset();
  has_gradients_ = false;
}

}  // namespace matchstick::detail
