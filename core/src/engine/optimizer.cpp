#include "core/src/engine/optimizer.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/internal/store.hpp"

namespace matchstick::detail {
namespace {

UpdateRule rule_of(const Spec& spec) {
  const double weight_decay = spec.number("weight_decay");
  const double clip_value = spec.has("clip_value") ? spec.number("clip_value") : INFINITY;
  if (spec.type == "sgd") {
    return {.kind = UpdateRule::Kind::sgd,
            .beta1 = spec.number("momentum"),
            .weight_decay = weight_decay,
            .nesterov = spec.flag("nesterov"),
            .learning_rate = spec.number("learning_rate"),
            .clip_value = clip_value};
  }
  return {.kind = spec.type == "adam" ? UpdateRule::Kind::adam : UpdateRule::Kind::adamw,
          .beta1 = spec.number("beta1"),
          .beta2 = spec.number("beta2"),
          .epsilon = spec.number("epsilon"),
          .weight_decay = weight_decay,
          .learning_rate = spec.number("learning_rate"),
          .clip_value = clip_value};
}

/// Gives null for a buffer that isn't in use.
float* from_offset(View flat, Index offset) {
  return flat.empty() ? nullptr : static_cast<float*>(flat.data) + offset;
}

}  // namespace

Optimizer::Optimizer(const std::vector<Spec>& specs, const Schedule& schedule,
                     Parameters& parameters)
    : parameters_(parameters),
      schedule_(schedule),
      decay_biases_(specs[0].flag("decay_biases")),
      first_moments_(parameters.zeros_like(Scalar::float32)),
      gradient_peaks_(parameters.flat().device, Scalar::float32, std::ssize(specs),
                      sizeof(GradientPeaks) / sizeof(float)) {
  std::ranges::transform(specs, std::back_inserter(rules_), rule_of);
  if (specs[0].has("clip_norm")) {
    clip_norm_ = specs[0].number("clip_norm");
    squared_norm_ = Buffer(parameters.flat().device, Scalar::float32, 1, 1);
  }
  if (rules_[0].kind != UpdateRule::Kind::sgd)
    second_moments_ = parameters.zeros_like(Scalar::float32);
}

StepState Optimizer::next_step() {
  const Index step = steps_taken_++;
  const auto count = static_cast<double>(steps_taken_);
  return {static_cast<std::uint32_t>(step), static_cast<float>(rate_factor_ * schedule_(step)),
          static_cast<float>(1 / (1 - std::pow(rules_[0].beta1, count))),
          static_cast<float>(1 / std::sqrt(1 - std::pow(rules_[0].beta2, count)))};
}

float Optimizer::gradient_peak(Stream& stream, Index member) {
  GradientPeaks peaks{};
  transfer(stream, {peaks.slots, 1, std::ssize(peaks.slots)},
           gradient_peaks_.view().slice_rows(member, 1));
  stream.synchronize();
  return peaks.peak(static_cast<std::uint32_t>(steps_taken_));
}

void Optimizer::set_gradient_peak(Stream& stream, Index member, float peak) {
  GradientPeaks peaks{};
  peaks.set(static_cast<std::uint32_t>(steps_taken_), peak);
  store(stream, gradient_peaks(member), std::as_bytes(std::span(&peaks, 1)));
}

void Optimizer::clip(Stream& stream, View gradients, const StepScaling& scaling) {
  if (clip_norm_) clip_norm(stream, gradients, *clip_norm_, squared_norm_.view(), scaling);
}

void Optimizer::update(Stream& stream, const UpdateBuffers& buffers, std::size_t node,
                       const StepState* state, const StepScaling& scaling) {
  const ParameterRange& range = parameters_.range(node);
  const auto& [gradients, rounded] = buffers;
  update_parameters(
      stream, rules_[0],
      {.parameters = from_offset(parameters_.flat(), range.offset),
       .gradients = from_offset(gradients, range.offset),
       .first_moments = from_offset(first_moments_.view(), range.offset),
       .second_moments = from_offset(second_moments_.view(), range.offset),
       .count = range.size,
       .decayed = decay_biases_ ? range.size : range.matrix_size,
       .state = state,
       .rounded = rounded.empty() ? View() : rounded.slice_columns(range.offset, range.size),
       .scaling = scaling});
}

}  // namespace matchstick::detail
