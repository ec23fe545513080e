#include "core/src/engine/optimizer.hpp"

#include <algorithm>
#include <cmath>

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
template <class T>
T* from_offset(View flat, Index offset) {
  return flat.empty() ? nullptr : static_cast<T*>(flat.data) + offset;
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

void Optimizer::clip(Stream& stream, View gradients) {
  if (clip_norm_) clip_norm(stream, gradients, *clip_norm_, squared_norm_.view());
}

void Optimizer::update(Stream& stream, Network& network, std::size_t node, const StepState* state) {
  const ParameterRange& range = parameters_.range(node);
  update_parameters(stream, rules_[0],
                    {.parameters = from_offset<float>(parameters_.flat(), range.offset),
                     .gradients = from_offset<float>(network.gradients(), range.offset),
                     .first_moments = from_offset<float>(first_moments_.view(), range.offset),
                     .second_moments = from_offset<float>(second_moments_.view(), range.offset),
                     .rounded = from_offset<BFloat16>(network.rounded_parameters(), range.offset),
                     .count = range.size,
                     .decayed = decay_biases_ ? range.size : range.matrix_size,
                     .state = state});
}

}  // namespace matchstick::detail
