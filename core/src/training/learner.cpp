#include "core/src/training/learner.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <matchstick/kernels/reductions.hpp>
#include <utility>

#include "core/src/training/fused_engine.hpp"
#include "core/src/training/layered_engine.hpp"

namespace matchstick::detail {

Learner::Learner(Plan& plan, const Hardware& hardware, bool streams)
    : plan_(plan),
      stream_(hardware.device, hardware.threads),
      parameters_(plan.architecture, hardware.device),
      optimizer_(plan.settings.optimizer,
                 {plan.settings.schedule, plan.steps, plan.steps_per_epoch}, parameters_),
      sums_(hardware.device, Scalar::float32, 2, 1) {
  const Engine::Options options{
      .batch_size = hardware.batch_size,
      .precision = hardware.precision,
      .seed = static_cast<std::uint64_t>(plan.settings.training.integer("seed")),
      .classes = plan.preprocessor.task == Task::classification,
      .weighted = plan.train && !plan.train->weights.view().empty(),
      .streamed = streams};
  if (hardware.fused) {
    engine_ =
        std::make_unique<FusedEngine>(stream_, parameters_, optimizer_, options, *hardware.fused);
  } else {
    engine_ = std::make_unique<LayeredEngine>(stream_, parameters_, optimizer_, options);
  }

  if (plan.weights) {
    parameters_.upload(stream_, *std::exchange(plan.weights, std::nullopt), parameters_.flat());
  } else {
    parameters_.initialize(stream_, options.seed);
    if (const std::vector<float>& bias = plan.output_bias; !bias.empty()) {
      const std::size_t last = plan.architecture.layers_before_loss() - 1;
      transfer(stream_, parameters_.views(last, parameters_.flat())[1],
               {bias.data(), 1, std::ssize(bias)});
    }
  }
  engine_->reload_parameters();
}

void Learner::check_finite(double value, std::string_view what, std::optional<Index> epoch) const {
  if (std::isfinite(value)) return;
  throw Diverged(
      fmt::format("training diverged {}: {} is {}; lower optimizer.learning_rate (now {:g}){}",
                  epoch ? fmt::format("in epoch {}", *epoch)
                        : fmt::format("by step {}", optimizer_.steps_taken()),
                  what, std::isnan(value) ? "NaN" : "infinite",
                  plan_.settings.optimizer.number("learning_rate"),
                  plan_.preprocessor.scales_inputs() ? "" : ", or scale the data"));
}

void Learner::check_state(std::optional<Index> epoch) {
  // The last moment shows a gradient that was not finite, or whose square was not.
  const View squares = optimizer_.second_moments();
  ops::sum(stream_, sums_.view().slice_rows(0, 1), parameters_.flat());
  ops::sum(stream_, sums_.view().slice_rows(1, 1),
           squares.empty() ? optimizer_.first_moments() : squares);
  std::array<float, 2> sums{};
  transfer(stream_, {sums.data(), 2, 1}, sums_.view());
  stream_.synchronize();
  check_finite(sums[1], "a gradient", epoch);
  check_finite(sums[0], "a weight", epoch);
}

LearnerState Learner::save() {
  const auto download = [&](View flat) {
    return flat.empty() ? Weights() : parameters_.download(stream_, flat);
  };
  return {optimizer_.steps_taken(), download(parameters_.flat()),
          download(optimizer_.first_moments()), download(optimizer_.second_moments())};
}

void Learner::restore(const LearnerState& state) {
  const auto upload = [&](const Weights& tensors, View flat) {
    if (!tensors.empty() && !flat.empty()) parameters_.upload(stream_, tensors, flat);
  };
  upload(state.weights, parameters_.flat());
  upload(state.first_moments, optimizer_.first_moments());
  upload(state.second_moments, optimizer_.second_moments());
  optimizer_.go_to_step(state.steps);
  engine_->reload_parameters();
}

}  // namespace matchstick::detail
